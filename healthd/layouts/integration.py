"""What an agent declares so that `healthd integrate` can put healthd into it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.mcp_entries.shape import EntryShape

SERVER = "healthd"
_BY_NAME = "end-orphans|keep-sessions"
NEEDS_CONSENT = (
    f"healthd[^ :]?( | [^;&|,]* )(trust|accept|restore|--yes|-y|{_BY_NAME}|--remedy=({_BY_NAME}))([^a-z-]|$)"
)
"""Matches a command line that gives consent. It suits grep -E and RE2.

No group has a quantifier, not even `?`: one agent takes that for a nested one, and drops the rule.
"""
NO_PROMPTS = "HEALTHD_MCP_NO_PROMPTS"
"""Set in a server's environment, it leaves the three prompts out."""
ASKING_MARK = "healthd needs consent from a person for"
"""By these words a hook that asks is known as healthd's, whichever release installed it."""
ASKING = f"{ASKING_MARK} recover --yes, restore, trust and accept."
IN_A_SHELL = "sh -c "
"""Goes before a quoted command, for an agent that starts its hooks without a shell."""

SKILL_FORM = "---\nname: $name\ndescription: $summary\n---\n\n$steps\n"


class Destination(NamedTuple):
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
    env: dict[str, dict[str, str]]
    """For the entry of a server whose agent does not pass its environment on: `env`, if it needs any."""


class ConfigFile(NamedTuple):
    """A file of the agent's or the user's, of which healthd changes only its own entries."""

    path: Path
    format: Format = Format.JSON
    must_exist: bool = False
    """Its agent would refuse one that held only healthd's entries."""


class Server(NamedTuple):
    config: ConfigFile
    shape: EntryShape
    entry: dict[str, Any]
    """In the usual shape."""


class Hook(NamedTuple):
    config: ConfigFile
    event: str
    handler: dict[str, Any]
    group: dict[str, Any] | None = None
    """Set where handlers are listed in groups: the group's other keys."""


class Rule(NamedTuple):
    """One string in a list."""

    config: ConfigFile
    keys: tuple[str, ...]
    text: str


class RequiredKey(NamedTuple):
    """A top-level key that the file must have."""

    config: ConfigFile
    key: str
    value: Any


class OwnFile(NamedTuple):
    path: Path
    text: str


class Commands(NamedTuple):
    """A file for each of the three actions. `{name}` in the pattern stands for the action."""

    folder: Path
    pattern: str
    form: str
    """Each file's text, with `$name`, `$summary`, and `$steps` or `$escaped_steps`."""


class Note(NamedTuple):
    """What the user has to know or do, because the agent allows no more."""

    text: str


ConfigEntry = Server | Hook | Rule | RequiredKey
Part = ConfigEntry | OwnFile | Commands | Note


def asking_command(reply: dict[str, str]) -> str:
    """A hook that answers `reply` to a command that gives consent. It needs no healthd."""
    return f"grep -Eq '{NEEDS_CONSENT}' && echo '{json.dumps(reply)}' || echo '{{}}'"
