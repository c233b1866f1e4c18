"""Which files are kept, beyond the configs and instructions that are judged."""

import shutil

from healthd.app.session import Session
from healthd.layouts.declarations import PreciousFolder
from tests.support.agent_samples import SKILL
from tests.support.world import codes, write


def inventories(world):
    return [guard.scope.inventory for guard in Session(world.project).guards]


def guarded(world):
    return {one.path: one for inventory in inventories(world) for one in inventory.resources.values()}


def precious(world):
    return {one.path for inventory in inventories(world) for one in inventory.declared(PreciousFolder)}


def test_skills_and_memory_are_kept_whole_and_stay_declared_once_gone(world):
    own = world.home / ".claude"
    skill, memory = own / "skills/deploy", own / "projects/-work-shop/memory"
    kept = {write(skill / "SKILL.md", SKILL), write(skill / "a/b.png", b"\0\xff"), write(skill / ".rc/on", "1")}
    kept |= {write(memory / "MEMORY.md", "- [a](a.md)\n"), write(memory / "a.md", "A\n")}
    write(memory.parent / "session.jsonl", "")
    assert codes(world.json("diagnose"), "warning", "critical", "unknown") == []
    assert set(guarded(world)) == kept and precious(world) == {own, skill, memory}
    shutil.rmtree(own)
    assert set(guarded(world)) == kept and precious(world) == {own, skill, memory}
