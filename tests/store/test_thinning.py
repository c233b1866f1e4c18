"""Simulated months, against a plain record of what stood when."""

import bisect
import datetime
import itertools
import random
import time
from pathlib import Path

import pytest

from healthd.model import FileState, Kind
from healthd.settings.tables import HistorySettings
from healthd.store import pruning
from healthd.store.pruning import prune, size_of, tidy_if_due
from healthd.store.thinning import thin
from healthd.store.timeline import Timeline

HOUR, DAY, ROOT = 3600, 86400, Path("/work/shop")


class Past:
    def __init__(self, world, monkeypatch):
        # Summer time ends within the months that follow.
        self.now = self.start = datetime.datetime(2026, 10, 1, 9, 30).timestamp()
        monkeypatch.setattr(time, "time", lambda: self.now)
        self.store, self.truth = world.store(), {}

    def save(self, name, data=None, *, good=True, keep=50):
        data = b"%r" % self.now if data is None else data
        self.store.versions.add(ROOT, ROOT / name, FileState(Kind.FILE, data), None, good=good)
        self.store.deletions.end([str(ROOT / name)])
        thin(self.store, ROOT / name, keep)
        self.truth.setdefault(name, []).append((self.now, data))

    def delete(self, name):
        self.store.deletions.begin(ROOT, [str(ROOT / name)], self.now)
        self.truth[name].append((self.now, None))

    def stood(self, moment):
        places = {name: bisect.bisect(saves, moment, key=lambda one: one[0]) for name, saves in self.truth.items()}
        found = {name: self.truth[name][place - 1][1] for name, place in places.items() if place}
        return {name: data for name, data in found.items() if data is not None}

    def kept(self, moment):
        files = Timeline.under(self.store, ROOT).at(moment).files
        return {Path(path).name: self.store.versions.read(version.sha) for path, version in files.items()}

    def midnights(self, days):
        today = datetime.datetime.fromtimestamp(self.now).replace(hour=0, minute=0, second=0, microsecond=0)
        moments = ((today - datetime.timedelta(back)).timestamp() for back in range(days + 1))
        return [moment for moment in moments if moment - 1 >= self.now - days * DAY]

    def count(self, name):
        return len(self.store.versions.of(ROOT / name))


@pytest.fixture
def past(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NST3:30NDT,M3.2.0,M11.1.0")
        time.tzset()
        yield Past(world, monkeypatch)
    time.tzset()


@pytest.mark.parametrize(("seed", "keep"), [(1, 50), (3, 3)])
def test_each_day_of_the_last_month_is_whole_after_any_edits(past, seed, keep):
    chance, limits = random.Random(seed), HistorySettings(max_versions=keep)
    with past.store.db.transaction():
        while past.now < past.start + 50 * DAY:
            name, pace = chance.choice("aaaabbcdefg"), chance.choice([2, 60, 900])
            for _ in range(chance.choice([1, 1, 3, 30])):
                past.now += 1.5 + chance.random() * pace
                if chance.random() < 0.1 and name in past.stood(past.now):
                    past.delete(name)
                else:
                    past.save(name, chance.choice([None, None, b"usual"]), good=chance.random() > 0.1, keep=keep)
            past.now += chance.choice([0, 600, 5 * HOUR, DAY])
            if chance.random() < 0.2:
                prune(past.store, limits)
    prune(past.store, limits)
    hours = [past.now - (past.now + 1800) % HOUR - back * HOUR for back in range(min(24, keep // 2))]
    for moment in [*hours, *(midnight - early for midnight in past.midnights(30) for early in (0, 1))]:
        assert past.kept(moment) == past.stood(moment)
    for moment in (past.now - chance.random() * 30 * DAY for _ in range(40)):
        assert past.kept(moment).keys() == past.stood(moment).keys()
    for moment in (past.now - chance.uniform(30, 50) * DAY for _ in range(20)):
        assert past.kept(moment).keys() <= past.stood(moment).keys() or keep < 50
    for name, saves in past.truth.items():
        for (at, data), (until, _) in itertools.pairwise(saves):
            if data and until - at >= 2 * HOUR and until > past.now - 30 * DAY:
                assert past.kept(until - 1)[name] == data


def test_a_file_that_never_rests_keeps_days_hours_and_its_latest_within_a_bound(past):
    with past.store.db.transaction():
        for _ in range(33 * 16):
            past.now += 5400
            past.save("busy")
        for _ in range(300):
            past.now += 15
            past.save("busy")
    prune(past.store, HistorySettings())
    tens = [past.now - past.now % 600 - back * 600 for back in range(6)]
    for moment in [*past.midnights(30), *tens, *(past.now - back * 15 for back in range(20))]:
        assert past.kept(moment) == past.stood(moment)
    assert past.count("busy") <= 50 + 31


def test_age_counts_from_when_a_version_was_replaced(past):
    past.save("a", b"old")
    past.now += 40 * DAY
    past.save("a", b"new")
    for days, count in ((29, 2), (2, 1)):
        past.now += days * DAY
        prune(past.store, HistorySettings())
        assert past.count("a") == count


def test_a_deleted_file_and_the_copy_before_a_wipe_outlast_age_and_size(past):
    whole = random.Random(1).randbytes(300_000)
    past.save("gone", whole[1:])
    past.save("wiped", whole)
    past.now += 10
    past.delete("gone")
    for number in range(9):
        past.now += 10
        past.save("wiped", b"%d" % number, good=False, keep=2)
    past.now += 90 * DAY
    prune(past.store, HistorySettings(max_mib=0.1))
    versions = past.store.versions
    assert [versions.read(one.sha) for one in versions.of(ROOT / "wiped")] == [b"8", b"0", whole]
    assert (versions.last_good_bytes(ROOT / "gone"), past.kept(past.now)) == (whole[1:], {"wiped": b"8"})


def test_an_editors_save_is_forgotten_but_a_deletion_stays_with_the_version_before_it(past):
    past.save("a")
    for at, until in ((10, 10.2), (20, 500)):
        row = ROOT, ROOT / "a", past.now + at, past.now + until
        past.store.db.write("INSERT INTO deletions (scope, path, at, until) VALUES (?, ?, ?, ?)", *row)
    past.now += 60 * DAY
    prune(past.store, HistorySettings())
    assert (len(past.store.deletions.under(ROOT)), past.kept(past.start + 100)) == (1, {})
    past.save("a")
    past.now += 31 * DAY
    prune(past.store, HistorySettings())
    assert past.store.deletions.under(ROOT) == []


@pytest.mark.parametrize(("mib", "loses_days"), [(1.5, False), (0.8, True)])
def test_size_takes_grain_before_days_and_the_large_before_the_small(past, mib, loses_days):
    chance = random.Random(1)
    with past.store.db.transaction():
        for _ in range(10):
            for _ in range(4):
                past.now += 60
                past.save("large", chance.randbytes(100_000))
                past.save("small", chance.randbytes(500))
            past.now += DAY
    prune(past.store, HistorySettings(max_mib=mib))
    assert size_of(past.store) <= mib * 2**20
    days = [(past.kept(moment), past.stood(moment)) for moment in past.midnights(10)]
    assert all(kept["small"] == stood["small"] for kept, stood in days)
    # A day that is lost says so, and is never passed off as another.
    assert all(kept["large"] in (None, stood["large"]) for kept, stood in days)
    lost = [kept["large"] is None for kept, _ in days]
    assert (any(lost), lost[:3], lost) == (loses_days, [False] * 3, sorted(lost))


def test_newest_copies_over_the_limit_neither_wipe_the_past_nor_cause_constant_pruning(world, past, monkeypatch):
    world.settings("[history]\nmax_mib = 0.5\n")
    past.save("asset", random.Random(1).randbytes(2**20))
    prunings = []
    monkeypatch.setattr(pruning, "prune", lambda *arguments: prunings.append(prune(*arguments)))
    for _ in range(10):
        past.now += 60
        past.save("note")
        tidy_if_due(past.store)
    assert len(prunings) == 1
    past.now += HOUR
    tidy_if_due(past.store)
    assert (len(prunings), past.count("note")) == (2, 10)
