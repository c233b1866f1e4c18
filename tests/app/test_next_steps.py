import shlex

from tests.support.world import write


def commands(world):
    return [step["command"] for step in world.json("diagnose")["next_steps"]]


def test_a_healthy_report_has_none(world, v3):
    assert commands(world) == [] and "Next step" not in world.run("diagnose").out


def test_recover_and_fallback_are_named_where_they_would_help(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    assert commands(world) == ["healthd recover", "healthd fallback"]
    world.run("recover")
    write(v3.po, "<<<<<<< a\nA\n=======\nB\n>>>>>>> b\n")
    assert commands(world) == ["healthd fallback", None, "healthd diagnose"]
    world.run("fallback")
    assert commands(world) == ["healthd fallback --off"]


def test_where_neither_helps_the_step_is_by_hand(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "config.yaml"\n')
    assert commands(world) == [None, "healthd diagnose"]
    said = world.run("diagnose").out
    assert "config.yaml is missing" in said and "What to do:" in said and said.endswith("$ healthd diagnose\n")


def test_the_report_ends_with_a_command_that_works_from_where_it_was_asked(world, v3, monkeypatch):
    world.run("diagnose")
    v3.pm.unlink()
    monkeypatch.chdir(world.base)
    ending = world.run("diagnose", v3.root).out.partition("Next step:")[2]
    first = next(line for line in ending.splitlines() if "$" in line)
    assert ending.endswith(f"healthd recover '{v3.root}'\n") and world.run(*shlex.split(first)[2:]).status == 0
