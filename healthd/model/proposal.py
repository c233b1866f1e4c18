"""What a remedy, or a command, would like to do. `recovery.policy` decides whether it may."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from fallbacks.chain import Step
from healthd.model.change import Change
from healthd.redact import mask


class Tag(StrEnum):
    """A reason for any proposal to ask. Settings, reports and `--remedy` take its value as a remedy's name."""

    OPTIONAL = "restore-optional"
    MASS_LOSS = "restore-many"
    ROLL_BACK = "roll-back"
    IDENTITY = "restore-identity"


class Tagged(NamedTuple):
    tag: Tag
    why: str
    """Completes "healthd asks because ..."."""


class PassedOver(NamedTuple):
    """A better source in the chain, whose copy differs from the one that is proposed."""

    name: str
    note: str


class Result(NamedTuple):
    """What came of a proposal's `run`."""

    text: str
    steps: tuple[Step, ...] = ()
    failed: bool = False


@dataclass(frozen=True, eq=False)
class Proposal:
    """A repair before it is made: changes to users' files, or something to `run` that no backup could take back."""

    name: str
    summary: str
    expected: str = ""
    """The outcome to expect, for the person who decides."""
    change: Change | None = None
    also: tuple[Change, ...] = ()
    """Changes to further files. They are one change set with `change`, which is made last."""
    is_batch: bool = False
    """The changes, all in `also`, may be thousands. They are journalled together, and one that fails stops no other."""
    prepare: Callable[[], "Proposal"] | None = None
    """Gives the proposal with its change, where that is costly or itself needs consent, such as a download."""
    run: Callable[[], Result] | None = None
    """May raise OSError or HealthdError."""
    alters: Path | None = None
    """The user's file or folder that `run` alters, if any. It is then journalled, as having no undo."""
    why_ask: str = ""
    """If set, it needs consent, unless the settings say otherwise. Completes "healthd asks because ..."."""
    why_untrusted: str = ""
    """The same for a reason that `healthd trust` would remove. It is the one that is shown, whatever else asks."""
    why_by_name: str = ""
    """The same where neither `--yes` nor a setting will do, but only `--remedy` or a person's answer."""
    acts_on: tuple[object, ...] = ()
    """What `run` acts on, where that is not the finding's file. Consent is then for these."""
    awaits_a_command: bool = False
    """It needs no consent, but is not made unattended."""
    tags: tuple[Tagged, ...] = ()
    label: str = ""
    """Its name in reports and the journal: that of its latest tag, or else its own."""
    passes_over: tuple[PassedOver, ...] = ()
    is_generic: bool = False
    """It writes a stand-in or an empty state, and no copy of the file."""
    recommended: bool = True
    patience: float = 0.0
    """For how many seconds the file must be quiet before the daemon acts."""
    fidelity: int = 0
    """Lower is truer to the original. It orders the proposals for one finding."""
    lost: tuple[str, ...] = ()
    caveat: str = ""
    """Stays a warning after the repair, until accepted or for a day."""
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", self.label or self.name)
        for name in ("summary", "expected", "caveat"):
            object.__setattr__(self, name, mask(getattr(self, name)))
        object.__setattr__(self, "lost", tuple(mask(part) for part in self.lost))

    @property
    def changes(self) -> tuple[Change, ...]:
        return (*self.also, self.change) if self.change else self.also

    @property
    def names(self) -> tuple[str, ...]:
        """Each name that a setting can have for it."""
        return (self.name, *(one.tag.value for one in self.tags))

    def has(self, tag: Tag) -> bool:
        return any(one.tag is tag for one in self.tags)

    def tagged(self, tag: Tag, why: str, *, instead_of: Tag | None = None) -> "Proposal":
        tags = (*(one for one in self.tags if one.tag is not instead_of), Tagged(tag, why))
        # What asks anyway, such as a download, is still called that in a mass loss.
        return replace(self, tags=tags, label=self.name if self.why_ask and tag is Tag.MASS_LOSS else tag.value)


Chain = Iterator[Proposal]
"""One proposal for each source, best first. Each is worked out only if those before it are not allowed."""
