"""One module for each check. A check reads, and reports findings; it never changes a workspace."""

from healthd.checks.base import Check
from healthd.modules import instances_in


def all_checks() -> list[Check]:
    return instances_in(__name__, Check)
