"""What healthd knows about each kind of memory server. It is data: see `_data/memory`."""

import functools
import os
import re
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from fallbacks.formats import Format, decode_text, parse
from healthd import assets
from healthd.documents import table_at
from healthd.errors import HealthdError
from healthd.mcp_client.messages import Json
from healthd.model.validation import problems_in
from healthd.probes.files import read_state, signature
from healthd.settings.tables import HttpRequest, HttpRequests, Table
from healthd.system import places

T = TypeVar("T")
_OneOrMore = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
_Name = Annotated[str, BeforeValidator(lambda value: value or "")]
Meaning = Literal["done", "applied", "retry", "permanent", "failed", "empty", "id", "hit"]
Purpose = Literal["probe", "search", "add", "list", "find", "fetch", "get"]


class Kind(StrEnum):
    READ = "read"
    ADD = "add"
    OVERWRITE = "overwrite"
    DELETE = "delete"
    WIPE = "wipe"
    """Deletes everything, or more than can be told beforehand. Never queued."""
    DIRECT = "direct"
    """Of use only at once, such as upkeep. Never queued."""


class Tool(Table):
    """`text`, `target`, `folder`, `replaces`, `query` and the conditions name arguments."""

    kind: Kind
    repeatable: bool = False
    """A second send is harmless."""
    text: _Name = ""
    target: _Name = ""
    folder: _Name = ""
    replaces: _Name = ""
    """The argument with the text that an edit replaces."""
    query: _Name = ""
    reads_if: _Name = ""
    """If this argument is set, the call is a read. The next two work likewise."""
    overwrites_if: _Name = ""
    wipes_if: _Name = ""
    adds_if: dict[str, _OneOrMore[Any]] = Field(default={})
    """The values of an argument that make the call an add."""
    aliases: dict[str, _OneOrMore[str]] = Field(default={})
    """The other names under which the server takes an argument."""
    takes: Json | None = None
    """An example of its arguments, from which the proxy lists the tool if the server has never been reached."""

    def by_own_names(self, arguments: Json) -> Json:
        names = {other: name for name, others in self.aliases.items() for other in others if name not in arguments}
        return {names.get(name, name): value for name, value in arguments.items()} if names else arguments

    def kind_for(self, arguments: Json) -> Kind:
        arguments = self.by_own_names(arguments)
        if _is_set(arguments.get(self.reads_if)):
            return Kind.READ
        is_aimless = self.kind is Kind.DELETE and self.target and arguments.get(self.target) in (None, "")
        if is_aimless or _is_set(arguments.get(self.wipes_if)):
            return Kind.WIPE
        if any(arguments.get(name) in values for name, values in self.adds_if.items()):
            return Kind.ADD
        return Kind.OVERWRITE if _is_set(arguments.get(self.overwrites_if)) else self.kind


class CallTemplate(BaseModel, defer_build=True):
    tool: str
    arguments: Json = {}


class Profile(HttpRequests):
    """A plain HTTP server's has `probe`, `add` and `search`, as in the settings, in place of `calls` and `tools`."""

    name: str = "generic"
    format: Literal[1] = 1
    model: Literal["notes", "graph"] = "notes"
    launched_by: _OneOrMore[re.Pattern[str]] = Field(default=[])
    """Patterns for the server's command or URL."""
    known_by: _OneOrMore[str] = Field(default=[])
    """The tools that identify the server. By default, all of `tools`."""
    file_variable: _Name = ""
    """The variable that names the server's file."""
    scope: _OneOrMore[str] = Field(default=[])
    """The arguments that choose among the server's stores, such as a project."""
    scope_in: _Name = ""
    """The argument that holds them, in a read that does not take them singly."""
    keeps_scope: bool = False
    """A call that names no store goes to the one that its session named last."""
    replies: dict[Meaning, _OneOrMore[re.Pattern[str]]] = Field(default={})
    """Patterns for the start of a reply's text. A plain HTTP reply that is not 2xx begins with `HTTP` and its status.

    `done` is a write's success, and once it is given, other data is not taken for one. `applied` means that the write
    was there already. `retry` is a passing refusal, `permanent` a lasting one, and `failed` an error that a probe must
    place. `empty` is a read that found nothing. `id` finds the id in a write's reply, and `hit` has the groups `text`
    and `id` for each result of a read.
    """
    calls: dict[Purpose, _OneOrMore[CallTemplate]] = Field(default={})
    """healthd's own calls. `list` gets everything, `find` goes by exact text, `fetch` by title, and `get` by id.

    An argument may hold `{text}`, or `{title}`, which is made from the text.
    """
    tools: dict[str, Tool] = Field(default={})

    def says(self, meaning: Meaning, text: str) -> bool:
        return any(pattern.match(text) for pattern in self.replies.get(meaning, ()))


GENERIC = Profile.defaults()


def user_folder() -> Path:
    return Path(places.user_settings_file()).with_name("memory-profiles")


def all_profiles() -> list[Profile]:
    """The user's come first, and replace shipped ones of the same name. A bad one is left out."""
    profiles: dict[str, Profile] = {}
    for path in _files():
        if isinstance(profile := _load(path, signature(path)), Profile):
            profiles.setdefault(profile.name, profile)
    return list(profiles.values())


def profile_problems() -> dict[Path, str]:
    return {path: one for path in _files() if isinstance(one := _load(path, signature(path)), str)}


def named(name: str) -> Profile:
    profiles = {one.name: one for one in [*all_profiles(), GENERIC]}
    if name not in profiles:
        problem = next((why for path, why in profile_problems().items() if path.stem == name), "")
        raise HealthdError(
            "no_such_profile", problem or f"There is no profile {name}. There are: {', '.join(profiles)}."
        )
    return profiles[name]


def requests_of(name: str) -> dict[str, HttpRequest]:
    """Empty for an MCP server's profile, and for one that does not exist."""
    return next((one.requests for one in all_profiles() if one.name == name), {}) if name else {}


def launched_as(words: str) -> Profile | None:
    """The profile of the server that this command line or URL names."""
    return next((one for one in all_profiles() if any(mark.search(words) for mark in one.launched_by)), None)


def offering(tools: Collection[str]) -> Profile | None:
    return next((one for one in all_profiles() if one.known_by and all(name in tools for name in one.known_by)), None)


def _files() -> list[Path]:
    folders = [folder for folder in (user_folder(), assets.DATA / "memory") if os.path.isdir(folder)]
    return [folder / name for folder in folders for name in sorted(os.listdir(folder)) if name.endswith(".toml")]


@functools.lru_cache(maxsize=64)
def _load(path: Path, _signature: int | None) -> Profile | str:
    try:
        table = parse(decode_text(read_state(path).data).encode(), Format.TOML)
        if "name" in table:
            raise ValueError("name: no such key")
        return Profile.model_validate({"name": path.stem, "known_by": list(table_at(table, "tools")), **table})
    except ValidationError as error:
        return f"The profile {path} is invalid: {problems_in(error, 'key')}."
    except ValueError as error:
        return f"The profile {path} is invalid: {str(error).rstrip('.')}."


def _is_set(value: object) -> bool:
    """Servers take a flag as a string too."""
    return bool(value) and str(value).lower() not in ("false", "no", "off", "0")
