"""Which orphaned processes are a scope's MCP servers, and how they are ended.

An orphan is the user's own process, runs a configured server's command, has been adopted by init or another reaper, and
has a standard stream whose other end is closed. A wrapper script that has replaced itself with another command is not
recognised.
"""

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import psutil

from healthd.mcp_client.transport import Launch
from healthd.model import Finding, FindingWith, Result
from healthd.model.codes import servers as codes
from healthd.servers.command_forms import forms_of
from healthd.servers.configured import Server, configured
from healthd.system import places
from healthd.system.orphans import adopted, is_cut_off
from healthd.system.platform import PLATFORM
from healthd.system.waiting import wait_until
from healthd.workspace.scope import Scope

_LAUNCHERS = ("npx", "bunx", "pnpx", "uvx", "pipx", "pnpm", "yarn")
_SHELLS = ("sh", "bash", "dash", "zsh")
_RUNS_A_SCRIPT = r"(?i)(ba|da|z)?sh|python[\d.]*|node(js)?|bun|deno|ruby|perl|php|env"
_EXIT_SECONDS = 3.0


class Process(NamedTuple):
    pid: int
    started: int | None
    """This tells it from a later process with the same id."""

    def if_running(self) -> psutil.Process | None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if process.status() != psutil.STATUS_ZOMBIE and PLATFORM.start_ticks(self.pid) == self.started:
                return process
        return None


class Orphan(NamedTuple):
    server: str
    since: float
    memory: int
    processes: tuple[Process, ...]
    """The one that lost its parent, and then all that it started."""

    def __str__(self) -> str:
        first, *others = (str(one.pid) for one in self.processes)
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.since))
        return f"`{self.server}` (process {first}{' with ' * bool(others)}{', '.join(others)}, started {since})"


class Orphans(NamedTuple):
    all: tuple[Orphan, ...]


def orphan_findings(scope: Scope) -> Iterator[Finding]:
    processes = sorted(adopted())
    servers = [one for one in configured(scope) if one.entry.command] if processes else []
    forms = [(one, list(forms_of(one.launch()[0]))) for one in servers]
    # healthd's proxy outlives its agent on purpose, for as long as it has a write to save.
    launches = [(one, form) for one, own in forms if not any(map(_is_healthd, own)) for form in own]
    by_config: dict[object, tuple[Server, list[Orphan]]] = {}
    for pid, words in processes if launches else ():
        with contextlib.suppress(psutil.Error, OSError):
            server = next((one for one, launch in launches if _runs(pid, words, launch, scope)), None)
            # The streams and variables of other programs are never looked at.
            if server and is_cut_off(pid) and _is_of_this_home(process := psutil.Process(pid)):
                by_config.setdefault(server.config.path, (server, []))[1].append(_described(process, server))
    for server, left in by_config.values():
        count = "An MCP server has" if len(left) == 1 else f"{len(left)} MCP servers have"
        whose, holds = ("its", "holds") if len(left) == 1 else ("their", "hold")
        memory = max(1, round(sum(one.memory for one in left) / 2**20))
        message = (
            f"{count} outlived {whose} agent, and {holds} {memory:,} MiB of memory: {', '.join(map(str, left))}, "
            f"from {scope.show(server.config.path)}."
        )
        yield FindingWith(codes.ORPHANED, message, server.config.path, evidence=Orphans(tuple(left)))


def end(left: Orphans) -> Result:
    """Only the very processes that were shown, and only while they are still orphans."""
    still = dict(adopted())
    firsts = ((one, one.processes[0]) for one in left.all)
    chosen = [one for one, first in firsts if first.pid in still and first.if_running() and is_cut_off(first.pid)]
    processes = [process for one in chosen for process in one.processes]
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in processes:
            with contextlib.suppress(psutil.Error):
                if running := process.if_running():
                    running.send_signal(number)
        wait_until(lambda: not any(one.if_running() for one in processes), _EXIT_SECONDS)
    if stuck := [str(one.pid) for one in processes if one.if_running()]:
        return Result(f"These processes could not be ended: {', '.join(stuck)}.", failed=True)
    return Result(f"Ended {', '.join(map(str, chosen))}." if chosen else "Those servers had ended by themselves.")


def _described(process: psutil.Process, server: Server) -> Orphan:
    family, memory = [], 0
    for one in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            memory += one.memory_info().rss
            family.append(Process(one.pid, PLATFORM.start_ticks(one.pid)))
    if not family or family[0].pid != process.pid:
        raise psutil.NoSuchProcess(process.pid)
    return Orphan(server.name, process.create_time(), memory, tuple(family))


def _is_healthd(launch: Launch) -> bool:
    return any(os.path.basename(word) == "healthd" for word in launch.command)


def _is_of_this_home(process: psutil.Process) -> bool:
    return os.path.realpath(process.environ().get("HOME") or places.user_home()) == places.user_home()


def _runs(pid: int, words: list[str], launch: Launch, scope: Scope) -> bool:
    # npm writes its whole command over its first word.
    words = [*words[0].split(), *words[1:]] if words[0].startswith("npm exec ") else words
    has_a_folder = not scope.is_home or launch.cwd != str(scope.root)
    if _is_command(pid, words, launch, has_a_folder=has_a_folder) or _is_package(pid, words, launch.command):
        return True
    # npm runs a package through a shell, which is what stays when npm itself was ended.
    is_a_wrapper = len(words) == 3 and os.path.basename(words[0]) in _SHELLS and words[1] == "-c"
    children = psutil.Process(pid).children() if is_a_wrapper and _is_a_launcher(launch.command) else []
    return len(children) == 1 and _is_package(children[0].pid, children[0].cmdline(), launch.command)


def _is_command(pid: int, words: Sequence[str], launch: Launch, *, has_a_folder: bool) -> bool:
    program, *arguments = [word for word in launch.command if word] or [""]
    if (before := _before(words, arguments)) is None or os.path.basename(before) != os.path.basename(program):
        return False
    folder = psutil.Process(pid).cwd()
    # A relative name means another file in another project.
    is_relative = any(not word.startswith("/") and os.path.isfile(f"{folder}/{word}") for word in launch.command)
    if is_relative and has_a_folder and folder != os.path.realpath(launch.cwd):
        return False
    places_named = {os.path.realpath(os.path.join(*one)) for one in ((folder, before), (launch.cwd, program))}
    return "/" not in program or len(places_named) == 1


def _is_a_launcher(command: Sequence[str]) -> bool:
    return os.path.basename(command[0]) in _LAUNCHERS


def _is_package(pid: int, words: Sequence[str], command: Sequence[str]) -> bool:
    """A launcher such as `npx PACKAGE` shows under other names, and so does the program that it fetched."""
    named = [at for at, word in enumerate(command) if at and not word.startswith("-") and word not in ("dlx", "run")]
    if not _is_a_launcher(command) or not named:
        return False
    if list(words[:2]) == ["npm", "exec"]:
        return list(words[2:]) == " ".join(command[named[0] :]).split()
    if [os.path.basename(word) for word in words[:3]] == ["uv", "tool", "uvx"]:
        return list(words[3:]) == list(command[1:])
    package = re.sub(r"(?<=.)(@|==).*", "", command[named[0]])
    if (before := _before(words, command[named[0] + 1 :])) is None:
        return False
    real = os.path.realpath(before if os.path.isabs(before) else os.path.join(psutil.Process(pid).cwd(), before))
    return f"/node_modules/{package}/" in real or real.endswith(f"/bin/{package}")


def _before(words: Sequence[str], arguments: Sequence[str]) -> str | None:
    """The program, if `words` are that with these arguments. The interpreter of a `#!` line may come first."""
    at = len(words) - len(arguments) - 1
    if at < 0 or list(words[at + 1 :]) != list(arguments):
        return None
    is_interpreted = re.fullmatch(_RUNS_A_SCRIPT, os.path.basename(words[0])) and "-c" not in words[:at]
    return words[at] if at == 0 or (at <= 2 and is_interpreted) else None
