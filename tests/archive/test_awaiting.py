import json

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


def test_a_fresh_install_here_gets_the_settings_from_there_once(world):
    settings = write(world.home / ".claude/settings.json", '{"theme": "light"}\n')
    script = write(world.home / ".claude/skills/deploy/run.sh", "Of this machine.\n")
    theirs = file("~/.claude/settings.json", b'{"theme": "dark", "model": "opus"}\n')
    world.run("backup", "import", made_up(world, theirs, file("~/.claude/skills/deploy/run.sh")))
    done = world.json("restore", "~")
    assert json.loads(settings.read_text()) == {"theme": "light", "model": "opus"}
    assert script.read_text() == "Of this machine.\n" and "run.sh, since another version is here" in done["lost"][0]
    write(settings, '{"theme": "blue"}\n')
    assert world.json("restore", "~")["actions"] == []
