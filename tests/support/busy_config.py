"""A large `~/.claude.json`, and the ways in which Claude Code rewrites it. Its content compresses poorly."""

import base64
import json
import random
import shutil

from tests.support.agent_activity import by_rename, holding_lock, in_place
from tests.support.agent_samples import SERVERS


class BusyConfig:
    def __init__(self, size, roots=(), *, indent=2, pasted=0, seed=1):
        """`pasted` is the length of a text in each prompt. Long strings are what a parser is quickest at."""
        self._chance, self._indent, self._pasted = random.Random(seed), indent, pasted
        projects = {str(root): self._project() | {"mcpServers": SERVERS} for root in roots}
        self.value = {"numStartups": 7, "tipsHistory": {"memory": 3}, "mcpServers": dict(SERVERS), "projects": projects}
        self.value["cachedGates"] = {self._text(9): self._text(15) for _ in range(100)}
        while (missing := size - len(self.text())) > 0:
            for _ in range(1 + missing // (4000 + 6 * pasted)):
                self._add_project()

    def text(self):
        separators = None if self._indent else (",", ":")
        return json.dumps(self.value, indent=self._indent, separators=separators, ensure_ascii=False)

    def advance(self):
        """A counter at the top, a project in the middle and a cache at the end. Now and then a new project."""
        chance, value = self._chance, self.value
        value["numStartups"] += 1
        project = chance.choice(list(value["projects"].values()))
        project |= self._session() | {"history": [self._prompt(0), *project["history"][:4]]}
        for name in chance.sample(list(value["cachedGates"]), 5):
            value["cachedGates"][name] = self._text(15)
        if value["numStartups"] % 10 == 0:
            self._add_project()
        return self.text()

    def _add_project(self):
        self.value["projects"][f"/work/café/{self._text(9)}"] = self._project()

    def _project(self):
        fixed = {"allowedTools": ["Read"], "mcpContextUris": [], "mcpServers": {}, "hasTrustDialogAccepted": True}
        return fixed | {"history": [self._prompt(self._pasted) for _ in range(5)]} | self._session()

    def _session(self):
        counts = ("lastAPIDuration", "lastDuration", "lastLinesAdded", "lastTotalInputTokens", "lastTotalOutputTokens")
        numbers = {name: self._chance.randrange(10**6) for name in counts}
        return numbers | {"lastCost": self._chance.random(), "lastSessionId": self._text(27)}

    def _prompt(self, pasted):
        return {"display": self._text(90), "pastedContents": {"1": self._text(pasted * 3 // 4)} if pasted else {}}

    def _text(self, size):
        return base64.urlsafe_b64encode(self._chance.randbytes(size)).decode()


def as_claude_does(path, text):
    """Under its lock, after a backup, through a temporary file. It keeps five backups."""
    with holding_lock(path):
        folder = path.parent / ".claude/backups"
        folder.mkdir(parents=True, exist_ok=True)
        backups = sorted(folder.iterdir(), key=lambda one: int(one.suffix[1:]))
        shutil.copyfile(path, folder / f"{path.name}.backup.{path.stat().st_mtime_ns}")
        for old in backups[:-4]:
            old.unlink()
        by_rename(path, text)


def slowly_in_place(path, text):
    """So that a watcher finds it empty, and then half written."""
    with holding_lock(path):
        in_place(path, text, 0.02)
