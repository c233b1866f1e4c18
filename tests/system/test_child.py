import functools
import os
import time

import pytest

from healthd.system.child import call_in_child


def test_the_work_is_done_in_another_process_whatever_it_prints():
    assert call_in_child(os.getppid) == os.getpid()
    assert call_in_child(functools.partial(print, "noise")) is None


def test_a_child_that_fails_or_hangs_is_an_os_error():
    with pytest.raises(ChildProcessError, match="status 7"):
        call_in_child(functools.partial(os._exit, 7))
    with pytest.raises(TimeoutError):
        call_in_child(functools.partial(time.sleep, 60), seconds=0.05)
