"""The rules, which are data: those that ship in `_data/triage`, and a user's in the same shape."""

import functools
import os
from collections.abc import Sequence

from healthd.triage.memo import RULES_FOLDER, remembered
from healthd.triage.patterns import Patterns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TOOL, BUILD, TEST, TYPE, RUNTIME, EXTERNAL = CATEGORIES = (
    "TOOL_FAILURE",
    "BUILD_ERROR",
    "TEST_FAILURE",
    "TYPE_ERROR",
    "RUNTIME_ERROR",
    "EXTERNAL_ERROR",
)
TRANSIENT, STRUCTURAL = "transient", "structural"
OUTAGE = "lasting-outage"
"""The loop that a transient error makes if it does not pass."""
STEPS_TO_AN_OUTAGE = 10


class Rule:
    name: str
    category: str = ""
    nature: str = STRUCTURAL
    escalate: str = ""
    action: str = ""
    """`skip` or `escalate`, where no change of the input is likely to help."""
    cause: str = ""
    advice: str = ""
    statuses: Sequence[int] = ()
    """HTTP statuses that count as a match."""
    replies: Sequence[int] = ()
    """Reply codes of mail and FTP that count as a match."""
    match_with: Sequence[int] = ()
    """If given, the only statuses under which words count, since a clearer status outranks them."""
    anywhere: bool = False
    """It may match outside the root error, in warnings too."""
    in_verdicts: bool = False
    """It may match a compiler's message or a bug's exception, which otherwise only quote the user's words."""
    stops_tests: bool = False
    """The machine is at fault, so it explains a failed test too."""
    only_in_tests: bool = False
    outcome_unknown: bool = False
    """The call may have had its effect all the same."""
    dependency: bool = False

    def __init__(self, table: "dict[str, Any]") -> None:
        vars(self).update(table)
        self.match, self.unless, self.command = (Patterns(table.get(key, "")) for key in ("match", "unless", "command"))


def data(name: str) -> "dict[str, Any]":
    return remembered(name, lambda: _parsed(name))


def _parsed(name: str) -> "dict[str, Any]":
    import tomllib

    with open(os.path.join(RULES_FOLDER, f"{name}.toml"), "rb") as file:
        return tomllib.load(file)


@functools.cache
def grammar(name: str) -> Patterns:
    return Patterns(data("grammar")[name])


@functools.cache
def rules(name: str) -> tuple[Rule, ...]:
    """`reporters`, `causes` or `commands`. The first that matches decides."""
    return tuple(map(Rule, data(name)["rules"]))
