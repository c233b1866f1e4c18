"""What a key says of the value under it."""

import functools
from enum import Enum, auto

from healthd.redact.patterns import NAME
from healthd.redact.spans import compiled

TABLE = (
    r"env|environment|(?:[a-z]{1,12}_?)?headers|query_?params|secrets|credentials|tokens|api_?keys"
    r"|oauth|customApiKeyResponses"
)
ARGUMENTS = r"args|argv|arguments"
COMMAND = r"(?:[a-z]{1,20}_)?command|(?-i:[a-z]{1,20}Command)"
URL = r"[\w-]{0,30}?(?:url|uri|endpoint)"
_MORE_COMMANDS = r"cmd|run|script|bash|powershell|entrypoint|notify|awsAuthRefresh|[a-z]{1,20}Helper"
_RULES = r"allow|deny|ask|(?:dis)?allowed[_-]?(?:tools|commands)|allowed|(?:core|exclude)Tools"
_SERVERS = r"(?:mcp|context)?[_-]?servers|mcp"
_MORE_SECRETS = r"key|pass|pwd?|pin|pat|dsn|jwt|bearer"
_HARMLESS = (
    r"type|transport|name|title|description|cwd|path|model|matcher|theme|source|version"
    r"|[\w-]{0,30}?(?:mode|timeout[\w-]{0,8})"
)


class Place(Enum):
    PLAIN = auto()
    HARMLESS = auto()
    """Its key is known to hold no secret, so it stays even where an unknown key's value would not."""
    TABLE = auto()
    """Variables or headers. Every value goes, at any depth."""
    SECRET = auto()
    """Its key is named like a secret. A value goes, and so does each item of a list."""
    VARIABLE = auto()
    """Its key is named like a variable or a header, as in a table whose own key was lost."""
    ARGUMENTS = auto()
    COMMAND = auto()
    RULES = auto()
    URL = auto()
    SERVERS = auto()
    SERVER = auto()
    """An MCP server's entry has few keys of its own. Any other has slipped out of its `env` or `headers`."""
    UNKNOWN = auto()
    """Damage hides what this belongs to."""


LISTS = (Place.ARGUMENTS, Place.COMMAND, Place.RULES)
TELLING = (Place.TABLE, Place.SECRET, Place.URL, *LISTS)
_BY_KEY = {
    Place.TABLE: TABLE,
    Place.ARGUMENTS: ARGUMENTS,
    Place.COMMAND: f"{COMMAND}|{_MORE_COMMANDS}",
    Place.RULES: _RULES,
    Place.SERVERS: _SERVERS,
    Place.SECRET: f".*?{NAME}.*|{_MORE_SECRETS}",
    Place.URL: URL,
    Place.VARIABLE: r"(?-i:[A-Z][A-Z\d_]*+|[Xx](?:-\w++)++)",
    Place.HARMLESS: _HARMLESS,
}
_LONGEST_KEY = 100


def under(parent: Place, key: str) -> Place:
    if parent is Place.TABLE:
        return parent
    if parent is Place.SERVERS and named(key) not in (Place.TABLE, Place.URL, *LISTS):
        return Place.SERVER
    place = named(key)
    is_stray = place is Place.PLAIN and parent in (Place.SERVER, Place.UNKNOWN, Place.ARGUMENTS, Place.COMMAND)
    return Place.UNKNOWN if is_stray else place


def named(key: str) -> Place:
    place = _named(key[-_LONGEST_KEY:])
    return _declared().get(key, place) if place is Place.PLAIN else place


@functools.cache
def _declared() -> dict[str, Place]:
    """The agents' own names for the keys of an MCP entry. They can only add to what is masked."""
    # The agents lie above this package. Asking them, instead of being told, makes masking the same in every process.
    from healthd.agents import all_agents

    places = {own: _named(usual) for agent in all_agents() for own, usual in agent.mcp.synonyms()}
    return {own: place for own, place in places.items() if place is not Place.HARMLESS}


@functools.lru_cache(maxsize=1024)
def _named(key: str) -> Place:
    for place, pattern in _BY_KEY.items():
        if compiled(f"(?i){pattern}").fullmatch(key):
            # The variable COMMAND is no command.
            return Place.VARIABLE if key.isupper() and place not in (Place.SECRET, Place.TABLE) else place
    return Place.PLAIN
