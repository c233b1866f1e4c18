"""Does a running session own a transcript? Agents open it only to append, so an open file is not the only sign."""

import contextlib
import functools
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from healthd.probes.files import read_state
from healthd.probes.processes import Life, owner_of
from healthd.system.platform import PLATFORM

_SHORTEST_ID = 16
_LARGEST_ENTRY = 2**16


class Sessions:
    """The running sessions of one agent, at one moment."""

    def __init__(self, program: str, registry: Iterable[str]) -> None:
        self._program = program
        self._registered: dict[str, object] = {}
        for name in registry:
            state = read_state(Path(name), limit=_LARGEST_ENTRY)
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
                entry = json.loads(state.data)
                session = str(entry["sessionId"])
                if owner_of({"starttime": entry.get("procStart"), **entry}, state.mtime_ns / 1e9).life is not Life.GONE:
                    self._registered[session] = entry.get("pid")

    def owner_of(self, path: Path, cwd: str, written_at: float) -> str:
        """Who, in words, or nothing."""
        if path.stem in self._registered:
            return f"process {self._registered[path.stem]} runs this session"
        if PLATFORM.is_in_use(path):
            return "a process has it open for writing"
        for process in self._unregistered:
            words = [word.rpartition("=")[2] for word in process["cmdline"] or ()]
            if any(len(word) >= _SHORTEST_ID and path.stem.endswith(word) for word in words):
                return f"process {process['pid']} has resumed this session"
            if cwd and process["cwd"] == cwd and (process["create_time"] or 0) <= written_at:
                return f"process {process['pid']} runs in its project, and may be this session"
        return ""

    @functools.cached_property
    def _unregistered(self) -> list[dict[str, Any]]:
        """The agent's processes that do not say which session they run."""
        import psutil

        found = []
        for pid in set(psutil.pids()).difference(pid for pid in self._registered.values() if isinstance(pid, int)):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                # Under an interpreter, the program is the second word.
                if self._program in map(os.path.basename, process.cmdline()[:2]):
                    found.append(process.as_dict(["pid", "cmdline", "cwd", "create_time"]))
        return found
