"""Ordinary activity: several agents and a person at work on the sample files."""

import contextlib
import os
import random
import threading
import time

from tests.support.agent_samples import CODEX, SERVERS, SETTINGS, dumps, load


@contextlib.contextmanager
def holding_lock(path):
    lock = f"{path}.lock"
    while True:
        with contextlib.suppress(FileExistsError):
            os.mkdir(lock)
            break
        time.sleep(0.002)
    try:
        yield
    finally:
        os.rmdir(lock)


def by_rename(path, text):
    temporary = path.with_name(f"{path.name}.tmp.{threading.get_ident()}")
    temporary.write_text(text)
    temporary.chmod(path.stat().st_mode & 0o777)
    temporary.replace(path)


def in_place(path, text, pause):
    with path.open("w") as file:
        for part in (text[: len(text) // 2], text[len(text) // 2 :]):
            time.sleep(pause)
            file.write(part)
            file.flush()


class Activity:
    """While it is entered, three writers share the busy file, and three more have files of their own."""

    def __init__(self, files, longest_rest):
        self.startups = []
        self.writes = []
        self._files = files
        self._rest = longest_rest
        self._stop = threading.Event()
        jobs = [self._session, self._session, self._session, self._gemini, self._person, self._openclaw]
        self._threads = [threading.Thread(target=self._repeat, args=(job, seed)) for seed, job in enumerate(jobs)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, job, seed):
        chance = random.Random(seed)
        while not self._stop.wait(chance.uniform(0, self._rest)):
            job(chance)
            self.writes.append(job.__name__)

    def _session(self, chance):
        path = self._files.main
        with holding_lock(path):
            config = load(path)
            config["numStartups"] += 1
            config["cachedChangelog"] = "x" * chance.choice([0, 40_000])
            if chance.random() < 0.3:
                in_place(path, dumps(config), chance.choice([0, 0.01, 0.15]))
            else:
                by_rename(path, dumps(config))
            self.startups.append(config["numStartups"])

    def _gemini(self, chance):
        servers = dict(list(SERVERS.items())[: chance.choice([2, 3])])
        in_place(self._files.gemini, dumps({"mcpServers": servers}), chance.choice([0, 0.15]))

    def _person(self, chance):
        rules = {**SETTINGS["permissions"], "ask": [f"Bash(make {chance.randrange(99)})"]}
        by_rename(self._files.settings, dumps({**SETTINGS, "permissions": rules}))
        by_rename(self._files.codex, CODEX.replace("gpt", f"gpt-{chance.randrange(99)}"))

    def _openclaw(self, chance):
        with self._files.memory.open("a") as file:
            # Short, so that ten minutes of them stay below what OpenClaw loads of the file.
            file.write(f"- Fact {chance.randrange(10**6)}\n")
