"""A remedy makes proposals for a finding; only `recovery` decides and writes. Any module here may declare some."""

from healthd.modules import instances_in
from healthd.remedies.base import Remedy


def all_remedies() -> list[Remedy]:
    return instances_in(__name__, Remedy)


def remedy_names() -> dict[str, str]:
    """Each name, with what it does."""
    return dict(sorted(item for remedy in all_remedies() for item in remedy.names.items()))
