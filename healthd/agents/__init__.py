"""One declaration for each agent. Nothing else in healthd knows an agent by name."""

from healthd.layouts.base import Layout
from healthd.modules import instances_in


def all_layouts() -> list[Layout]:
    found = [*instances_in("healthd.layouts", Layout), *instances_in(__name__, Layout)]
    return sorted(found, key=lambda layout: layout.precedence)
