"""How to reach one server, and which store that is."""

import functools
import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from healthd.agents import all_agents
from healthd.mcp_client.secrets import scrubbed, secrets_of
from healthd.mcp_client.transport import Launch
from healthd.memory import profiles
from healthd.model import sha_of
from healthd.settings.tables import HttpRequest

_OF_MEMORY = re.compile(r"(?!MEMORY_PRESSURE|HEALTHD_).*(MEMORY|MEM0)")
_OF_A_STORE = re.compile(r"(?i)(.*_)?(DB|DATABASE|STORE|STORAGE|FILE|HOST|PORT|COLLECTION|NAMESPACE|PROJECT|USER)(_|$)")
_OF_THE_SESSION = re.compile(
    r"(?i)(_|PATH|PWD|OLDPWD|SHELL|USER|TMPDIR|EDITOR|VISUAL|PAGER|BROWSER|DISPLAY|XAUTHORITY|.*_PROXY|.*_TTY|.*_SOCK)$"
    r"|(XDG_(RUNTIME|SESSION|SEAT)|SSH_|TMUX|TERM|DBUS_|GNOME_|KITTY_|VSCODE_|GIT_|NPM_|NVM_|PYENV|PYTEST|VIRTUAL_ENV"
    r"|HEALTHD_|MEMORY_PRESSURE)"
)
_CONTAINERS = ("docker", "podman")
_SEARCH_PATH = re.compile(r"[\w/-]*\b(search|query|find|filter|recall|retrieve|health|ping)/?")
_SEARCH_KEYS = {"q", "query", "text", "limit", "k", "n", "top_k", "n_results", "user", "user_id", "agent_id", "filters"}


def _reads(request: HttpRequest) -> bool:
    """Many servers take their searches by POST. A clone gets no other path or body sent that way."""
    keys = {*request.query, *request.body} if isinstance(request.body, dict) else None
    is_a_search = keys is not None and keys <= _SEARCH_KEYS and bool(_SEARCH_PATH.fullmatch(request.path))
    return request.only_reads or (request.verb == "POST" and is_a_search)


@dataclass(frozen=True)
class Target(Launch):
    """A server's command or URL, with its variables expanded."""

    declared: Collection[str] | None = None
    """The variables that its entry sets. None where no entry is known, and any variable may matter."""
    requests: Mapping[str, HttpRequest] = field(default_factory=dict)
    """Those of a plain HTTP server, as they are written. `env` has the variables that they name."""
    named_at: tuple[str, ...] = ()
    """A plain HTTP server's file and name. They tell apart two stores at one URL, and outlast a corrected request."""
    is_wary: bool = False
    """An untrusted workspace wrote its requests. Unless the user asks, only those that read are sent."""

    def may_send_unasked(self, name: str) -> bool:
        return not self.is_wary or (name != "add" and (name not in self.requests or _reads(self.requests[name])))

    @property
    def probe_name(self) -> str:
        """Which of `all_requests` checks a plain HTTP server."""
        usable = list(filter(self.may_send_unasked, self.requests))
        can_search = "search" in usable and "probe" not in self.requests
        return "probe" if "probe" in usable else "search" if can_search else "knock"

    @property
    def all_requests(self) -> dict[str, HttpRequest]:
        """With `knock`, which writes nothing, and shows whether anything answers where texts are added."""
        add = self.requests.get("add") or HttpRequest()
        path = re.split(r"\{text\}|\?", add.path)[0]
        knock = HttpRequest(path=path, method="OPTIONS" if add.takes_text and add.only_reads else "GET")
        return {**self.requests, "knock": knock}

    @property
    def probe_digest(self) -> str:
        return sha_of(self.all_requests[self.probe_name].model_dump_json().encode())[:16]

    def scrubbed(self, text: str) -> str:
        """A server's words, masked. It may quote its own credentials, which no pattern need know."""
        return scrubbed(text, [*secrets_of(self), *(self.env.values() if self.requests else ())])

    @functools.cached_property
    def launch_profile(self) -> profiles.Profile | None:
        return profiles.launched_as(self.url or " ".join(self.command))

    def file_of(self, profile: profiles.Profile | None) -> Path | None:
        """The file in which the server keeps its memory, where that can be known."""
        name = profile.file_variable if profile else ""
        if self.url or not name or any(name in word or os.path.basename(word) in _CONTAINERS for word in self.command):
            return None
        path = self.environment.get(name, "")
        return Path(os.path.realpath(path)) if os.path.isabs(path) else None

    @functools.cached_property
    def store_variables(self) -> dict[str, str]:
        """Those that may decide where the server keeps its memory."""
        declared = () if self.declared is None and self.launch_profile else self.declared
        return {
            name: value
            for name, value in self.environment.items()
            if _OF_MEMORY.match(name) or ((declared is None or name in declared) and _names_a_store(name, value))
        }

    @functools.cached_property
    def key(self) -> str:
        """Names its queue. Two targets share one only if they surely lead to the same memory."""
        identity: object
        if self.url:
            headers = {name.lower(): value for name, value in self.headers.items()}
            identity = (
                [self.url.rstrip("/"), headers, self.env, self.named_at] if self.requests else [self.url, headers]
            )
        elif file := self.file_of(self.launch_profile or self._profile_by_variable()):
            identity = str(file)
        else:
            words = [*self.command[1:], *self.store_variables.values()]
            is_placed = self.launch_profile and not any(word.startswith(".") for word in words)
            identity = [self.command, self.store_variables, self.environment.get("HOME"), "" if is_placed else self.cwd]
        return sha_of(json.dumps(identity, sort_keys=True).encode())[:16]

    def _profile_by_variable(self) -> profiles.Profile | None:
        """An entry that names a known server's file leads there, even after its command has been corrected."""
        return next((one for one in profiles.all_profiles() if one.file_variable in (self.declared or ())), None)


def _names_a_store(name: str, value: str) -> bool:
    if any(name.upper().startswith(agent.variable_prefixes) for agent in all_agents()):
        return False
    is_a_place = value.startswith(("/", "~", "./")) or "://" in value
    return not _OF_THE_SESSION.match(name) and (is_a_place or bool(_OF_A_STORE.match(name)))
