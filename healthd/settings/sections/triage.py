import re
from typing import ClassVar, Literal

from healthd.model.table import Table, field
from healthd.settings.model import Section

# A repeated group that ends in a repeat, such as `(a+)+`, can take for ever on one line.
_EXPLOSIVE = re.compile(r"(?<!\\)[*+]\??\)+(?:[*+]|\{\d*,\})")


class TriageRule(Table):
    name: str = field(default="own", min_length=1, description="Shown as the `rule` of an answer.")
    match: str = field(pattern=r"\S", max_length=4000, description="Regular expressions for the output, one a line.")
    unless: str = field(default="", max_length=4000, description="The rule does not apply if one of these matches.")
    command: str = field(default="", max_length=4000, description="The rule applies only to commands that match.")
    category: (
        Literal["TOOL_FAILURE", "BUILD_ERROR", "TEST_FAILURE", "TYPE_ERROR", "RUNTIME_ERROR", "EXTERNAL_ERROR"] | None
    ) = field(default=None, description="By default, what the built-in rules say.")
    nature: Literal["transient", "structural"] | None = field(default=None, description="Whether a retry may help.")
    escalate: Literal["permission", "credentials", "architecture", "scope"] | None = field(
        default=None, description="Why the user is needed at once."
    )
    action: Literal["skip", "escalate"] | None = field(default=None, description="For an error that no fix helps.")
    cause: str = field(default="", description="The likely cause.")
    advice: str = field(default="", description="What to do.")

    def __post_init__(self) -> None:
        for pattern in "\n".join((self.match, self.unless, self.command)).split("\n"):
            try:
                re.compile(pattern.strip())
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
            if _EXPLOSIVE.search(pattern):
                raise ValueError(f"{pattern!r} repeats a repeat, which can take exponential time")


class TriageSettings(Section):
    key: ClassVar[str] = "triage"

    policy: Literal["default", "goodvibes", "hive", "wren"] = field(
        default="default", description="How many attempts an error gets: 3, 3, 2 (one retry) or 5."
    )
    attempts: int | None = field(default=None, ge=1, le=10, description="Overrides the policy's number of attempts.")
    loops: bool = field(default=True, description="Whether the hooks tell an agent that it is in a loop.")
    rules: list[TriageRule] = field(default=[], max_length=500, description="Tried in order, before the built-in ones.")
