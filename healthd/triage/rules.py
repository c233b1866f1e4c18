"""The rules, which are data: those that ship in `_data/triage`, and a user's in the same shape."""

import functools
import os
import tomllib
from collections.abc import Sequence
from typing import Any

from healthd.triage.patterns import Patterns

_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_data", "triage")
TOOL, BUILD, TEST, TYPE, RUNTIME, EXTERNAL = CATEGORIES = (
    "TOOL_FAILURE",
    "BUILD_ERROR",
    "TEST_FAILURE",
    "TYPE_ERROR",
    "RUNTIME_ERROR",
    "EXTERNAL_ERROR",
)
TRANSIENT, STRUCTURAL = "transient", "structural"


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
    categories: Sequence[str] = ()
    """If given, a mistake is looked for only in errors of these categories."""
    refines: Sequence[str] = ()
    """The causes in whose place a mistake may stand, since it says more."""

    def __init__(self, table: dict[str, Any]) -> None:
        vars(self).update(table)
        self.match, self.unless, self.command = (Patterns(table.get(key, "")) for key in ("match", "unless", "command"))


@functools.cache
def data(name: str) -> dict[str, Any]:
    with open(os.path.join(_FOLDER, f"{name}.toml"), "rb") as file:
        return tomllib.load(file)


@functools.cache
def grammar(name: str) -> Patterns:
    return Patterns(data("grammar")[name])


@functools.cache
def rules(name: str) -> tuple[Rule, ...]:
    """`reporters`, `causes`, `commands`, `mistakes` or `subjects`. The first that matches decides."""
    return tuple(map(Rule, data(name)["rules"]))
