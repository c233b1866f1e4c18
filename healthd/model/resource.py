"""A file that an agent depends on."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.model.complaint import Acceptance


class Role(StrEnum):
    CONFIG = "config"
    PERSONA = "persona"
    TASK = "task"
    TEMPLATE = "template"
    CHECKLIST = "checklist"
    STATE = "state"
    RESOURCE = "resource"
    """Anything else that an install needs: scripts, manifests, reference data."""


class Lock(StrEnum):
    FOLDER = "folder"
    """An empty folder."""
    PID_FILE = "pid-file"
    """A JSON file with `pid`, `createdAt` and `starttime`."""


class Content(NamedTuple):
    """One version of a file, as a validator gets it."""

    role: Role
    data: bytes
    value: Any
    """What the data parses to."""


class Validator(NamedTuple):
    """A rule of a file's owner, beyond syntax."""

    fault: Callable[[Content], str]
    """What is wrong, to follow the file's name, as in "names no model". Empty if its owner accepts it."""
    refuses_blank: bool = False
    """A blank file is never passed to `fault`. With this, it is damage even if it never had content."""
    needs_value: bool = True
    """Without this, it also judges a file that is read as plain text instead of in its format."""
    version: str = ""
    """Set for a rule that can change, such as a user's schema. What once passed it is judged again."""


@dataclass(frozen=True, slots=True)
class BlankTemplate:
    """How to know the templates that an agent ships. Mere headings and placeholders are blank for any agent."""

    phrases: tuple[str, ...] = ()
    """Words that the template has in every release."""
    digests: tuple[str, ...] = ()
    """The start of the SHA-256 of a release's template: its lines that are not blank, stripped, each with a LF."""


@dataclass(frozen=True, slots=True)
class Traits:
    """What a layout knows about a kind of file. One instance serves many resources."""

    validators: tuple[Validator, ...] = ()
    """A version that one of them refuses is reported, and is no good copy."""
    acceptance: Acceptance | None = None
    """Set where its agent's judgement of the keys can be had."""
    reader: Callable[[bytes], Any] | None = None
    """Parses it, where its owner takes more or less than the format allows. Raises ParseError."""
    other_names: tuple[str, ...] = ()
    """Names under which the same config may lie in the same folder."""
    minimal: str = ""
    """The template, under `templates/configs`, of a minimal config."""
    template: Path | None = None
    """The user's own file that stands in for it."""
    is_listed: bool = False
    """Only the settings name it, so nothing is known of the program that reads it."""
    is_a_match: bool = False
    """They name only its folder, or a pattern."""
    get_from: str = ""
    """How a person gets the real file back."""
    secret: bool = False
    """Credentials: checked, but never copied or restored."""
    program_written: bool = False
    """No person edits it, so a lossy salvage needs no consent. State always counts as such."""
    read_by_model: bool = False
    """Only a model reads it, and reads past a slip of syntax. Such a slip is a warning, and is left as it is."""
    shipped_slips: tuple[tuple[bytes, bytes], ...] = ()
    """Slips of syntax that its makers wrote, and so no damage: a pattern for each, and its correction."""
    blocks_start: bool = False
    """It may be absent, but its agent does not start while it is broken."""
    busy: bool = False
    """Rewritten all the time, so its changes say nothing about a burst."""
    shrinks: bool = False
    """Its agent takes entries out as the user asks, so losing much of it is no wipe."""
    excuses_loss: Callable[[bytes, bytes], bool] | None = None
    """Given the good copy and a suspected wipe: whether other files show that the user meant the loss."""
    account_keys: tuple[str, ...] = ()
    """Keys that hold account tokens, which no merge or restore brings back. A nested one is written as `a.*.b`."""
    key_sections: tuple[tuple[str, ...], ...] = ()
    """The keys that lead to each section whose loss is a suspected wipe. `*` stands for any key."""
    disposable_keys: tuple[str, ...] = ()
    """Patterns for the keys of caches and counters, at any depth. Their loss is no loss."""
    blank_template: BlankTemplate | None = None
    """Set for prose that an agent may overwrite with a blank template."""
    entry_separator: bytes = b""
    """The line that parts its entries, where prose is a list of them. A merge then joins whole entries."""
    backups: tuple[str, ...] = ()
    """Where its agent keeps copies of it: patterns, from the file's folder, with wildcards in the last name only."""
    lock: Lock | None = None
    """The lock that its writers take, at its name with `.lock` added."""
    is_skipped_if_broken: bool = False
    """Its agent starts without it, as with a subagent or skill that it cannot read."""
    skips_bom: bool = False
    """Its agent skips a byte order mark that the format does not allow."""
    is_tidied: bool = False
    """Its agent deletes such files itself, so no number of them makes a big loss. They come back with their folder."""
    is_identity: bool = False
    """It says who the agent is, or what it remembers. `restore-identity` can have it come back by itself."""
    starts_empty: bool = False
    """Even where it is required, it may be empty, as long as it always was."""


@dataclass(frozen=True, slots=True)
class Resource:
    path: Path
    role: Role
    format: Format
    required: bool = False
    """The layout cannot start without it, or something still names it."""
    named_by: Path | None = None
    names: tuple[str, ...] = ()
    """What people call it, where that is not the file's name: first the short name, then titles."""
    digest: str = ""
    """The start of the SHA-256 that a manifest gives for the file as installed."""
    copies: tuple[Path, ...] = ()
    """Where the installer put further copies."""
    traits: Traits = Traits()

    @property
    def name(self) -> str:
        return self.names[0] if self.names else self.path.stem

    @property
    def rules(self) -> str:
        """Tells one version of its changing validators from another. Empty if it has none."""
        return "".join([one.version for one in self.traits.validators])

    @property
    def basis(self) -> tuple[str, str]:
        """When this changes, the same bytes may be judged otherwise."""
        return self.rules, self.traits.acceptance.context if self.traits.acceptance else ""

    @property
    def is_used_in_safe_mode(self) -> bool:
        """Work stops at a corrupt checklist or template, whether or not anything requires it."""
        return self.required or self.role in (Role.CHECKLIST, Role.TEMPLATE)

    def is_as_installed(self, sha: str) -> bool:
        """Bytes with the hash that the installer gave are right, whatever a parser makes of them."""
        return bool(self.digest) and sha.startswith(self.digest)

    @property
    def is_only_kept(self) -> bool:
        """Nothing parses it, and nothing is known to need it: a skill's asset, a memory note."""
        traits = self.traits
        is_plain = self.format in (Format.BINARY, Format.TEXT) and not (traits.validators or traits.acceptance)
        return traits.shrinks and is_plain and self.role is Role.RESOURCE and not (self.required or traits.secret)

    @property
    def is_program_written(self) -> bool:
        return self.role is Role.STATE or self.traits.program_written
