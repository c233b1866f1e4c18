import random
import subprocess

import pytest

from healthd.recovery import line_diff
from healthd.recovery.line_diff import gaps, lines_in, unified


@pytest.mark.parametrize("most_pairs", [20, 10**6])
def test_git_applies_each_diff(world, monkeypatch, most_pairs):
    monkeypatch.setattr(line_diff, "_MOST_PAIRS", most_pairs)
    chance, patch, wanted = random.Random(most_pairs), "", {}
    for number in range(100):
        old = [f"{chance.randrange(chance.choice([3, 99]))}\n" for _ in range(chance.randrange(40))]
        new = [chance.choice([line] * 9 + ["", "x\r\n", chance.choice(old) + line]) for line in old]
        old, new = ("".join(lines) + chance.choice(["", "end"]) for lines in (old, new))
        (world.project / str(number)).write_bytes(old.encode())
        wanted[str(number)] = new.encode()
        if hunks := unified(lines_in(old), lines_in(new)):
            patch += f"--- a/{number}\n+++ b/{number}\n{hunks}"
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), check=True)
    assert {name: (world.project / name).read_bytes() for name in wanted} == wanted


def test_long_texts_with_far_apart_changes_give_just_those():
    old = [f"{number}\n" for number in range(30_000)]
    new = ["first\n", *old[:9000], *old[9001:], "last\n"]
    assert [(len(gap.old), len(gap.new)) for gap in gaps(old, new)] == [(0, 1), (1, 0), (0, 1)]
