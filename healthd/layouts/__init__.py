"""One module for each kind of workspace. Each declares a `Layout`; nothing else knows an agent by name."""

from healthd.layouts.base.survey import Layout
from healthd.modules import instances_in


def all_layouts() -> list[Layout]:
    return sorted(instances_in(__name__, Layout), key=lambda layout: layout.precedence)
