"""Work out every change of an integration before any is made, so that a refusal leaves all as it was."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fallbacks.editing import EditError
from fallbacks.formats import Format, LimitError, ParseError, parse
from healthd.agents.base import Agent
from healthd.errors import HealthdError
from healthd.integrate.entries import ConfigEditor, Original
from healthd.integrate.own_files import files_of, is_as_written
from healthd.layouts.integration import Commands, ConfigEntry, ConfigFile, Destination, Note, OwnFile
from healthd.memory.servers import read_memory_entry
from healthd.model import MISSING, Change, FileState, Kind
from healthd.probes.files import is_within, read_state
from healthd.system import places, versioned
from healthd.workspace.scope import Scope

TOPIC = "integration"
_MOVES_OUR_FILES = ("HEALTHD_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
_OUR_ENTRY = re.compile(rb"""healthd'? hook |"healthd":|\.healthd\]|healthd:""")
_PRIVATE = FileState(Kind.FILE, mode=0o600)


@dataclass
class Record:
    """What only the healthd that integrated can know. Removal works without it, by the shape of the entries."""

    configs: dict[str, Original] = field(default_factory=dict)
    folders: list[str] | None = None
    """Those that it made."""

    @classmethod
    def load(cls, scope: Scope, agent: str) -> "Record":
        stored = scope.store.notes.get(scope.key, TOPIC, agent)
        if stored is None:
            return cls()
        if not versioned.unpack(stored):
            raise HealthdError("newer_format", f"A newer healthd integrated {agent}. Upgrade this one.")
        return cls({path: Original(**before) for path, before in stored["configs"].items()}, stored["folders"])

    def save(self, scope: Scope, agent: str) -> None:
        scope.store.notes.put(scope.key, TOPIC, agent, versioned.pack(asdict(self)))


class Plan:
    def __init__(self, scope: Scope, agent: Agent, *, remove: bool) -> None:
        """Raises HealthdError if a config is broken, or a file would lie outside the scope."""
        self.scope = scope
        self.record = Record.load(scope, agent.name)
        self.changes: list[Change] = []
        self.notes: list[str] = []
        self._agent = agent
        self._remove = remove
        self._configs: dict[ConfigFile, list[ConfigEntry]] = {}
        destination = _destination(scope, agent.name)
        for part in agent.integration(destination) if agent.integration else ():
            if isinstance(part, Note):
                self.notes += [] if remove else [part.text]
            elif isinstance(part, Commands | OwnFile):
                for path, data in files_of(part, destination.in_shell):
                    self.changes += self._own_file(path, data)
            else:
                self._configs.setdefault(part.config, []).append(part)
        for config, settings in self._configs.items():
            try:
                self.changes += self._config(config, settings)
            except (ParseError, LimitError, EditError) as error:
                advice = " `healthd recover` may mend it." if isinstance(error, ParseError) else ""
                raise _refusal(config.path, f"{error}.{advice}") from None
        for change in self.changes:
            if not scope.holds(change.target):
                message = f"Nothing was changed, because {change.path} leads outside the workspace, to {change.target}."
                raise HealthdError("outside_workspace", message)

    def edits(self, path: Path) -> bool:
        return any(config.path == path for config in self._configs)

    def out_of_reach(self) -> list[Path]:
        """Configs that healthd is still in, but that the agent's variables no longer lead to."""
        others = (path for path in map(Path, self.record.configs) if not self.edits(path))
        return [path for path in others if _OUR_ENTRY.search(read_state(path).data)]

    def lacks_only_our_entries(self, path: Path) -> bool:
        """Whether all that a config has lost since its last good copy is healthd's own."""
        config = next((config for config in self._configs if config.path == path), None)
        if config is None:
            return True
        try:
            copies = [self.scope.store.versions.last_good_bytes(path) or b"", read_state(path).data or _blank(config)]
            good, now = (parse(self._without_ours(config, data), config.format) or {} for data in copies)
        except (ParseError, LimitError, EditError):
            return False
        return all(not value or self._is_same(value, now.get(key)) for key, value in good.items())

    def _is_same(self, was: Any, now: Any) -> bool:
        """Apart from the memory proxy."""
        if was == now or not (isinstance(was, dict) and isinstance(now, dict)):
            return bool(was == now)
        old, new = (read_memory_entry(self._agent.mcp.to_usual(one)) for one in (was, now))
        if old and new and old.is_proxied:
            return old.what_it_does == new.what_it_does
        return was.keys() == now.keys() and all(self._is_same(was[key], now[key]) for key in was)

    def _without_ours(self, config: ConfigFile, data: bytes) -> bytes:
        entries = ConfigEditor(data, config.format, self._configs[config])
        entries.remove(self.record.configs.get(str(config.path)))
        return entries.data

    def _own_file(self, path: Path, data: bytes) -> Iterator[Change]:
        state = read_state(path)
        if state.kind is Kind.MISSING and state.link is None:
            if not self._remove:
                yield Change.write(path, state, data)
        elif not is_as_written(state.data):
            if not self._remove or b"`healthd integrate`" in state.data:
                self.notes.append(f"{self.scope.show(path)} is yours, so it was left alone.")
        elif self._remove:
            yield Change.replace_entry(path, state, MISSING)
        elif state.data.replace(b"\r\n", b"\n") != data:
            yield Change.write(path, state, data)

    def _config(self, config: ConfigFile, settings: list[ConfigEntry]) -> Iterator[Change]:
        path, state = config.path, read_state(config.path)
        exists, before = state.kind is Kind.FILE, self.record.configs.get(str(path))
        if self._remove and not exists and state.kind is not Kind.UNREAD and not before:
            return
        if not exists and state.kind is not Kind.MISSING:
            raise _refusal(path, f"{state.problem}." if state.kind is Kind.UNREAD else f"it is {state.problem}.")
        if self._remove and not (before or b"healthd" in state.data):
            return
        if config.must_exist and not exists and not self._remove:
            self.notes.append(f"{self.scope.show(path)} does not exist yet. Once it does, run this again.")
            return
        data = state.data if exists else _blank(config)
        entries = ConfigEditor(data, config.format, settings)
        if self._remove:
            entries.remove(before)
        else:
            if before is None or self._without_ours(config, data) == data:
                before = self.record.configs[str(path)] = entries.as_found(exists)
            entries.add(before)
        self.notes += [f"In {self.scope.show(path)}, {what} is yours, so it was left alone." for what in entries.kept]
        if entries.data == data:
            return
        change = Change.write(path, state, entries.data, _PRIVATE if self.scope.is_home else None)
        is_hollow = b"".join(entries.data.split()) in (b"", b"{}")
        if is_hollow and not (before.existed if before else os.path.islink(path)):
            change = Change(path, change.target, change.before, MISSING)
        yield change


def _destination(scope: Scope, agent: str) -> Destination:
    """How an agent calls this healthd."""
    script, is_on_path = _installed_script()
    if scope.is_home:
        word = shlex.quote(script)
        environment = {name: os.environ[name] for name in _MOVES_OUR_FILES if os.environ.get(name)}
        if "HEALTHD_HOME" in environment:
            environment["HEALTHD_HOME"] = places.state_home()
        env = {"env": environment} if environment else {}
        return Destination(scope.root, False, script, "healthd" if is_on_path else word, _hook([word], agent), env)
    # Teammates share these files, so they say as little of this machine as they can.
    home = places.user_home()
    word = f"~/{shlex.quote(os.path.relpath(script, home))}" if is_within(script, home) else shlex.quote(script)
    program, in_shell = ("healthd", "healthd") if is_on_path else (script, word)
    return Destination(scope.root, True, program, in_shell, _hook([word, "healthd"], f"{agent} --project"), {})


def _hook(programs: list[str], arguments: str) -> str:
    """`hook` never fails, so each later program runs only where the earlier one is absent."""
    return "".join(f"{program} hook {arguments} 2>/dev/null || " for program in programs) + "true"


def _installed_script() -> tuple[str, bool]:
    """Not `python -m`, which would import from the folder that the agent works in."""
    on_path = shutil.which("healthd")
    for candidate in (sys.argv[0], str(Path(sys.executable).with_name("healthd")), on_path):
        if candidate and Path(candidate).name == "healthd" and shutil.which(os.path.abspath(candidate)):
            return os.path.abspath(candidate), on_path is not None and os.path.samefile(on_path, candidate)
    raise HealthdError("not_installed", "There is no `healthd` script for an agent to call. Install healthd first.")


def _blank(config: ConfigFile) -> bytes:
    return b"" if config.format in (Format.TOML, Format.YAML) else b"{}\n"


def _refusal(path: Path, why: str) -> HealthdError:
    return HealthdError("broken_config", f"Nothing was changed, because {path} cannot be edited: {why}")
