"""The short run of the model-based test. `scripts/benchmark everyday` is the long one."""

from tests.support.everyday import steps
from tests.support.everyday.sequences import Everyday


def test_ordinary_work_causes_no_change(world):
    everyday = Everyday(world, seed=1, projects=5)
    everyday.live(further_steps=0)
    assert not everyday.failures, "\n\n".join(everyday.failures)
    assert len(everyday.done) == len(steps.IN_A_PROJECT) + len(steps.AT_HOME)
