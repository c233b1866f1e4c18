"""What an agent's layout declares so that `healthd integrate` can put healthd into it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format

SERVER = "healthd"
NEEDS_CONSENT = r"healthd[^ :]?( | [^;&|,]* )(trust|accept|--yes|-y)([^a-z-]|$)"
"""Matches a command line that gives consent. It suits grep -E and RE2, and nests no quantifier."""
NO_PROMPTS = "HEALTHD_MCP_NO_PROMPTS"
"""Set in a server's environment, it leaves the three prompts out."""
ASKING = "healthd needs consent from a person for recover --yes, trust and accept."


class Site(NamedTuple):
    """Where the integration goes, and how healthd is called from there."""

    root: Path
    """The home, or with `in_project` the workspace."""
    in_project: bool
    program: str
    """The installed script, for a config that starts it without a shell."""
    in_shell: str
    """The same as one word for a shell."""
    hook: str
    """A shell command that answers this agent's hooks, and succeeds in silence where healthd is absent."""
    environment: dict[str, str]
    """What a child needs in order to find the same state and settings. Empty in a project."""


class Config(NamedTuple):
    """A file of the agent's or the user's, of which healthd changes only its own entries."""

    path: Path
    format: Format = Format.JSON


class Server(NamedTuple):
    config: Config
    table: tuple[str, ...]
    entry: dict[str, Any]


class Hook(NamedTuple):
    config: Config
    event: str
    handler: dict[str, Any]
    group: dict[str, Any] | None = None
    """Set where handlers are listed in groups: the group's other keys."""


class Rule(NamedTuple):
    """One string in a list."""

    config: Config
    keys: tuple[str, ...]
    text: str


class Default(NamedTuple):
    """A top-level key that the file must have."""

    config: Config
    key: str
    value: Any


class OwnFile(NamedTuple):
    path: Path
    template: str
    """Under `templates/commands/forms`."""
    values: dict[str, str] | None = None


class Commands(NamedTuple):
    """A file for each of the three actions. `{name}` in the pattern stands for the action."""

    folder: Path
    pattern: str
    template: str


class Limit(NamedTuple):
    """What the user has to know or do, because the agent allows no more."""

    text: str


Setting = Server | Hook | Rule | Default
Part = Setting | OwnFile | Commands | Limit


class Integration(NamedTuple):
    name: str
    title: str
    parts: Callable[[Site], Iterable[Part]]


def asking_command(reply: str) -> str:
    """A hook that answers `reply` to a command that gives consent. It needs no healthd."""
    return f"grep -Eq '{NEEDS_CONSENT}' && echo '{reply}' || echo '{{}}'"


def env_of(site: Site) -> dict[str, Any]:
    """For the entry of a server whose agent does not pass its own environment on."""
    return {"env": site.environment} if site.environment else {}
