"""Seeded sequences of people's ordinary work against one real daemon, which must change nothing.

The model is simple: no step in `steps.py` is damage, so the journal stays empty. At the end each project loses a
file to a plain `rm`, which must be repaired, so a daemon that has merely stopped working does not pass.
"""

import collections
import random

from tests.support import driven
from tests.support.everyday import steps
from tests.support.everyday.person import Developer, Tinkerer
from tests.support.needs import need_program
from tests.support.world import content, wait_for


class Everyday:
    def __init__(self, world, seed, projects):
        for program in ("git", "rsync", "stow", "vim"):
            need_program(program)
        self.done = collections.Counter()
        self.failures = []
        """For each person whom healthd got in the way of: the step, what it did, and what led there."""
        self._seed = seed
        self._store = world.store()
        self._developers = [
            Developer(world, world.base / f"project {number}", random.Random(f"{seed} {number}"))
            for number in range(projects)
        ]
        self._tinkerer = Tinkerer(world, random.Random(f"{seed} home"))
        self._daemon = driven.start(world, *(one.root for one in self._developers))
        for person in (*self._developers, self._tinkerer):
            person.clock = self._daemon.clock

    def live(self, further_steps):
        """Every kind of step comes once, and then chance gives each person that many more."""
        kinds = random.Random(self._seed).sample(steps.IN_A_PROJECT, len(steps.IN_A_PROJECT))
        count = len(self._developers)
        days = [(me, kinds[at::count], steps.IN_A_PROJECT) for at, me in enumerate(self._developers)]
        days.append((self._tinkerer, steps.AT_HOME, steps.AT_HOME))
        # One after another, since one person's rest would end the wait in the middle of another's step.
        for me, first, further in days:
            self._work(me, first + me.chance.choices(further, k=further_steps))
        # The daemon also takes up linked worktrees.
        known = [me.scope for me, _, _ in days]
        self.failures += [
            f"{one.fault} {one.summary}" for one in self._store.journal.oldest_first() if one.scope not in known
        ]
        assert "Traceback" not in self._daemon.log, self._daemon.log

    def _work(self, me, sequence):
        for step in sequence:
            me.diary.append(step.__name__)
            try:
                step(me)
                # Often the next command follows at once.
                if me.chance.random() < 0.7:
                    me.rest()
            except Exception as error:
                if not self._has_interfered(me, step):
                    error.add_note(self._story(me))
                    raise
                return
            if self._has_interfered(me, step):
                return
            self.done[step.__name__] += 1
        me.rest()
        if not self._has_interfered(me, sequence[-1]) and isinstance(me, Developer):
            self._lose_a_file(me)

    def _has_interfered(self, me, step):
        entries = self._store.journal.in_scope(me.scope, limit=10)
        if entries:
            changes = "".join(f"{entry.fault} {entry.summary}\n" for entry in entries)
            self.failures.append(f"{step.__name__}: {changes}{self._story(me)}")
        return bool(entries)

    def _lose_a_file(self, me):
        whole = content(me.canary)
        me.canary.unlink()
        me.rest()
        wait_for(lambda: content(me.canary) == whole, f"the repair of a plain rm, after {self._story(me)}", 60)

    def _story(self, me):
        return "\n".join([f"seed {self._seed}, in {me.root.name}:", *me.diary[-60:]])
