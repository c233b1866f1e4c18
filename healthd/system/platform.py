"""The back end for every call that differs by platform. `Portable` is their interface.

HEALTHD_PORTABLE=1 puts Linux on the portable back end, which is how that is tested.
"""

import os
import sys

from healthd.system.linux import Linux
from healthd.system.macos import MacOS
from healthd.system.portable import Portable


def _choose() -> Portable:
    if sys.platform == "darwin":
        return MacOS()
    return Linux() if sys.platform == "linux" and not os.environ.get("HEALTHD_PORTABLE") else Portable()


PLATFORM = _choose()
