"""Seeded faults against one real daemon, in several workspaces at once, with the invariants checked after each.

`faults.py` has what can happen to a file. This module deals the files out, and judges what became of them.
"""

import collections
import hashlib
import json
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from healthd.probes.files import read_state
from healthd.store.journal import State
from tests.support import driven, faults
from tests.support.world import cut_mid_line, wait_for, write

PATIENCE = 240
_AWKWARD_NAMES = ("line\nbreak", "\x1b[31mred", "caf\udce9", "ü ñ 字", "-rf $(x) 'q\"", "[a]*")


def document(chance):
    return json.dumps({f"key{n}": chance.randbytes(12).hex() for n in range(chance.randint(30, 40))}, indent=1).encode()


class Victim:
    """One file, and what the storm last did to it."""

    def __init__(self, storm, root, path, chance):
        self.storm, self.root, self.path, self.chance = storm, root, path, chance
        self.whole = path.read_bytes()
        self.written = self.whole
        """None after a deletion."""
        self._known_entries = {entry.id for entry in storm.store.journal.of(path)}

    def write(self, data):
        self.path.write_bytes(data)
        self.written = data

    def cut(self):
        self.write(cut_mid_line(self.whole, self.chance.randrange(1, len(self.whole) - 1)))

    def new_version(self):
        self.whole = document(self.chance)
        return self.whole

    def now(self):
        state = read_state(self.path)
        return state.data if state.kind == "file" else None

    def entries(self):
        return [one for one in self.storm.store.journal.of(self.path) if one.id not in self._known_entries]

    def wait_until(self, condition, what):
        wait_for(condition, f"{what} of {self.path!r}", PATIENCE, every=0.04)

    def wait_until_whole(self):
        self.wait_until(lambda: self.now() == self.whole, "the repair")

    def wait_until_copied(self):
        self.wait_until(lambda: self.storm.store.versions.last_good_bytes(self.path) == self.whole, "a copy")

    def check(self, expected, most_changes):
        self.wait_until(lambda: all(one.state is not State.PENDING for one in self.entries()), "the journal entry")
        made = [one for one in self.entries() if one.state is not State.FAILED]
        assert self.now() == expected, "the file is not what it should be"
        assert len(made) <= most_changes, "healthd flapped"
        for entry in made:
            if entry.before.kind == "file":
                assert self.storm.store.backups.read(entry.backup, entry.before.fingerprint) is not None, "no backup"
        if expected != self.written:
            assert made, "a change has no journal entry"
            assert (made[-1].before.fingerprint, made[0].after.fingerprint) == (_print(self.written), _print(expected))


def _print(data):
    return "missing" if data is None else hashlib.sha256(data).hexdigest()


class Storm:
    def __init__(self, world, seed, workspaces, files_each, kinds=None):
        self.world = world
        self.seed = seed
        self.kinds = kinds or faults.WEIGHTS
        self.done = collections.Counter()
        self.outside = write(world.base / "outside.json", "")
        self.files = {}
        for number in range(workspaces):
            root = world.base / f"storm{number}"
            self.files[root] = self._build(root, files_each, random.Random(f"{seed} {number}"))
        self.daemon_lock = threading.Lock()
        self.daemon = driven.start(world, *self.files)
        self.store = world.store()
        self._has_failed = False

    def restart_daemon(self):
        self.daemon.stop(signal.SIGKILL)
        self.daemon = driven.start(self.world, *self.files)

    def rage(self):
        """Each file meets one fault."""
        with ThreadPoolExecutor(len(self.files)) as pool:
            outcomes = list(pool.map(self._strike_all, self.files))
        with self.daemon_lock:
            assert self.daemon.process.poll() is None, self.daemon.log
        # Nothing may have drifted since its own check, and nothing of healthd's may be left lying about.
        for victim, expected, most_changes in (one for outcome in outcomes for one in outcome):
            victim.check(expected, most_changes)
        assert not [path for root in self.files for path in root.rglob(".healthd-*")]
        assert self.outside.read_bytes() == b""

    def _strike_all(self, root):
        chance = random.Random(f"{self.seed} {root.name}")
        # Every kind comes once before chance takes over, so that even a short storm has them all.
        first = list(self.kinds)[list(self.files).index(root) :: len(self.files)]
        outcomes = []
        for path in self.files[root]:
            if self._has_failed:
                break
            fault = first.pop() if first else chance.choices(list(self.kinds), list(self.kinds.values()))[0]
            victim = Victim(self, root, path, chance)
            try:
                outcomes.append((victim, *fault(victim)))
                victim.check(*outcomes[-1][1:])
            except BaseException as error:
                self._has_failed = True
                error.add_note(f"seed {self.seed}, {fault.__name__} on {path!r}: {victim.entries()}")
                raise
            self.done[fault.__name__] += 1
        return outcomes

    def _build(self, root, count, chance):
        names = [f"{chance.choice(_AWKWARD_NAMES) if number % 7 == 0 else 'file'} {number}" for number in range(count)]
        paths = [write(root / f"data/{n // 50}/{name}.json", document(chance)) for n, name in enumerate(names)]
        literal = [path for path in paths if faults.is_required(path)]
        entries = ["data/*/*.json", *(str(path.relative_to(root)) for path in literal)]
        write(root / "healthd.toml", "".join(f'[[files]]\npath = "{entry}"\n' for entry in entries))
        self.world.commit(cwd=root)
        return paths
