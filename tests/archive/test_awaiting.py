from tests.support.archives import file, held, link, made_up
from tests.support.world import write


def test_what_this_machine_never_had_is_not_recorded_as_deleted(world):
    world.run("backup", "import", made_up(world, file("~/.claude/CLAUDE.md"), link("~/.codex", "dotfiles")))
    world.run("diagnose")
    assert held(world, world.home) == {".claude/CLAUDE.md": b"text\n", ".codex": "dotfiles"}
    notes = write(world.home / ".claude/CLAUDE.md", "text\n")
    world.run("diagnose")
    notes.unlink()
    world.run("diagnose")
    assert held(world, world.home) == {".codex": "dotfiles"}
