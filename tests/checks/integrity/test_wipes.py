import hashlib
import json
import tomllib

import pytest

from fallbacks.formats import parse
from healthd.app.guard import Guard
from healthd.model.change import Change
from healthd.model.resource import BlankTemplate
from healthd.probes.files import read_state
from healthd.recovery.apply import apply, entry_for
from healthd.workspace import losses
from tests.support.agent_samples import (
    CODEX,
    HOOKS,
    SERVERS,
    SETTINGS,
    dumps,
    finding,
    load,
    main_config,
    prose,
    set_up,
)
from tests.support.world import codes, write

NEW = {"command": "true", "args": ["new"]}


def diagnosed(world, path, data):
    write(path, data)
    return world.json("diagnose")


def test_a_config_that_shrinks_to_a_few_bytes_comes_back_with_what_is_new(world, files):
    report = diagnosed(world, files.main, '{"numStartups":1,"mcpServers":{"new":' + json.dumps(NEW) + "}}")
    assert codes(report) == ["config.wiped"] and "projects" in finding(report, "config.wiped")["message"]
    assert [one["outcome"] for one in world.json("recover")["actions"]] == ["needs_consent"]
    assert codes(world.json("recover", "--yes")) == []
    expected = main_config(numStartups=1, mcpServers={**SERVERS, "new": NEW})
    del expected["oauthAccount"]
    assert files.main.read_text() == dumps(expected)
    world.run("undo")
    assert codes(world.json("diagnose")) == ["config.wiped"]


@pytest.mark.parametrize("section", ["hooks", "permissions"])
@pytest.mark.parametrize("left", [None, {}])
def test_a_key_section_that_goes_is_named_even_if_the_file_grew(world, files, section, left):
    rest = {key: value for key, value in {**SETTINGS, section: left}.items() if value is not None}
    report = diagnosed(world, files.settings, dumps({**rest, "note": "x" * 900}))
    assert section in finding(report, "config.wiped")["message"]
    assert codes(world.json("recover", "--yes")) == []
    assert load(files.settings) == {**SETTINGS, "note": "x" * 900}


def test_ordinary_edits_raise_nothing(world, files):
    big = {"command": "true", "args": ["x" * 3000]}
    edits = [
        *(
            (files.mcp, dumps({"mcpServers": dict(list({**SERVERS, "big": big}.items())[:n])}))
            for n in range(4, -1, -1)
        ),
        (files.settings, dumps({**SETTINGS, "hooks": {"PreToolUse": HOOKS["PreToolUse"][:1]}})),
        (files.settings, dumps({**SETTINGS, "hooks": {}})),
        (files.main, json.dumps(main_config(cachedChangelog="x" * 50_000), indent=8)),
        (files.main, json.dumps(main_config(), separators=(",", ":"))),
        *((files.codex, "\n\n".join(CODEX.split("\n\n")[:n]) + "\n") for n in (3, 2, 1)),
        (files.instructions, prose("Another shop")),
        (files.soul, prose("Soul", 9)),
    ]
    for path, data in edits:
        assert codes(diagnosed(world, path, data)) == [], data


def test_accept_closes_the_matter(world, files):
    diagnosed(world, files.mcp, "{}")
    world.run("accept", files.mcp)
    assert codes(diagnosed(world, files.mcp, dumps({"mcpServers": {"new": NEW}}))) == []


def test_putting_it_back_by_hand_closes_the_matter_and_a_second_wipe_opens_it(world, files):
    whole = files.instructions.read_text()
    for _ in range(2):
        assert codes(diagnosed(world, files.instructions, "Gone.\n")) == ["resource.wiped"]
        assert codes(diagnosed(world, files.instructions, whole)) == []
    assert codes(diagnosed(world, files.instructions, prose("Another shop"))) == []


def test_churn_and_regrowth_neither_close_the_matter_nor_push_out_the_copy(world, files):
    world.settings("[history]\nmax_versions = 2\n")
    for n in range(6):
        regrown = {"mcpServers": {"new": NEW}, "projects": {f"/other/{k}": {"x": "y" * 99} for k in range(n * 20)}}
        assert codes(diagnosed(world, files.main, dumps(regrown))) == ["config.wiped"]
    assert codes(world.json("recover", "--yes")) == []
    assert load(files.main)["mcpServers"] == {**SERVERS, "new": NEW} and len(load(files.main)["projects"]) == 150


def test_a_wipe_in_several_steps_is_taken_back_to_before_the_first(world, files):
    assert codes(diagnosed(world, files.memory, prose("Memory", 8))) == []
    assert codes(diagnosed(world, files.memory, prose("Memory", 8) + "\nNew.\n")) == []
    report = diagnosed(world, files.memory, prose("Memory", 5) + "\nNew.\n")
    assert "Topic 5" in finding(report, "resource.wiped")["message"]
    assert codes(world.json("recover", "--yes")) == []
    assert files.memory.read_text() == prose("Memory") + "\nNew.\n"


@pytest.mark.parametrize("topics", [2, 12])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_blank_template_is_a_wipe_at_any_size_and_is_not_merged_in(world, topics, end):
    before = prose("Soul", topics).replace("\n", end)
    soul = world.home / ".openclaw/workspace/SOUL.md"
    diagnosed(world, soul, before)
    blank = "# SOUL.md\n\n_Describe who you are._\n\n## Values\n\n- \n\n## Notes\n\n<!-- " + "Hint. " * 30 + "-->\n"
    assert "blank template" in finding(diagnosed(world, soul, blank), "persona.wiped")["message"]
    assert codes(diagnosed(world, soul, blank + "\nLikes tea.\n")) == ["persona.wiped"]
    assert codes(world.json("recover", "--yes")) == []
    assert soul.read_bytes().decode() == before + "\n## Notes\n\nLikes tea.\n".replace("\n", end)


def test_a_return_to_the_template_that_the_agent_first_wrote(world, files):
    user, template = files.soul.with_name("USER.md"), prose("Template")
    diagnosed(world, user, template)
    diagnosed(world, user, template + "- Likes tea\n- Has a cat\n- Works late\n")
    assert codes(diagnosed(world, user, template)) == ["resource.wiped"]
    world.run("recover", "--yes")
    assert user.read_text() == template + "- Likes tea\n- Has a cat\n- Works late\n"


def test_a_shipped_template_is_known_by_its_digest():
    shipped = BlankTemplate(digests=(hashlib.sha256(b"# Soul\nBe kind.\n").hexdigest()[:16],))
    assert losses.template_lines(shipped, b"# Soul\r\n\r\nBe kind.\r\nNew.\r\n") == ["# Soul", "Be kind."]
    assert losses.has_gone_blank(shipped, b"# Soul\nBe kind.\nOne.\nTwo.\n", b"# Soul\nBe kind.\n")
    assert not losses.has_gone_blank(shipped, b"# Soul\nBe kind.\nOne.\n", b"# Soul\nBe kind.\n")


def test_toml_keeps_the_comments_of_both_versions(world, files):
    diagnosed(world, files.codex, '# Fresh\nmodel = "other"\n[mcp_servers.new]\ncommand = "true"\n')
    assert codes(world.json("recover", "--yes")) == []
    merged = files.codex.read_text()
    assert tomllib.loads(merged)["model"] == "other" and list(tomllib.loads(merged)["mcp_servers"]) == [*SERVERS, "new"]
    assert all(comment in merged for comment in ("# Mine", "# For sentry", "# Fresh"))


@pytest.mark.parametrize(("name", "format"), [("gemini", "jsonc"), ("openclaw", "json5")])
def test_json_with_comments_keeps_them(world, files, name, format):
    path = getattr(files, name)
    before = parse(path.read_bytes(), format)
    diagnosed(world, path, '{"theme": "dark" /* Fresh */}')
    assert codes(world.json("recover", "--yes")) == []
    assert parse(path.read_bytes(), format) == {**before, "theme": "dark"}
    assert "// Mine" in path.read_text() and "/* Fresh */" in path.read_text()


def test_yaml_is_merged_too(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "app.yaml"\n')
    app, keys = world.project / "app.yaml", {f"key{n}": f"value number {n}" for n in range(40)}
    diagnosed(world, app, "# Mine\n" + "".join(f"{key}: {value}\n" for key, value in keys.items()))
    diagnosed(world, app, "key3: changed\nnew: 1\n")
    assert codes(world.json("recover", "--yes")) == []
    assert parse(app.read_bytes(), "yaml") == {**keys, "key3": "changed", "new": 1} and "# Mine" in app.read_text()


def test_toml_that_was_cut_at_a_line_end_comes_back_whole(world, files):
    assert codes(diagnosed(world, files.codex, CODEX[: CODEX.index("\n# For github")])) == ["config.wiped"]
    world.run("recover", "--yes")
    assert files.codex.read_text() == CODEX


def test_a_server_that_was_added_again_is_not_mixed_with_its_old_entry(world, files):
    diagnosed(world, files.mcp, dumps({"mcpServers": {"github": {"url": "http://127.0.0.1:1/mcp"}}}))
    world.run("recover", "--yes")
    assert load(files.mcp)["mcpServers"] == {**SERVERS, "github": {"url": "http://127.0.0.1:1/mcp"}}


def test_a_wipe_from_before_healthd_came_is_known_by_the_agents_backups(world):
    files = set_up(world)
    write(world.home / ".claude/backups/.claude.json.backup.1700000000000", files.main.read_bytes())
    write(world.home / ".claude/backups/.claude.json.backup.1700000000001", "{}")
    assert codes(diagnosed(world, files.main, '{"numStartups": 1}')) == ["config.wiped"]
    assert codes(world.json("recover", "--yes")) == []
    assert load(files.main)["mcpServers"] == SERVERS


def test_taking_out_what_healthd_put_in_is_no_wipe(world):
    settings = write(world.home / ".claude/settings.json", dumps({"model": "opus"}))
    for arguments in ([], ["--remove"]):
        assert world.run("integrate", "claude", *arguments).status == 0
        assert ("hooks" in load(settings)) == (not arguments)
        assert codes(world.json("diagnose")) == []


def test_an_edit_of_healthds_to_a_wiped_file_does_not_close_the_matter(world, files):
    diagnosed(world, files.user_settings, "{}")
    scope = Guard(world.store(), None).scope
    change = Change.write(files.user_settings, read_state(files.user_settings), b'{"added": 1}')
    apply(scope, change, entry_for(scope, change, "integrate", "Add an entry."))
    assert codes(world.json("diagnose")) == ["config.wiped"]


def test_a_wipe_behind_a_syntax_slip_shows_once_that_is_mended(world, files):
    write(files.mcp, b"\xef\xbb\xbf{}")
    assert codes(world.json("recover")) == ["config.wiped"]
    assert codes(world.json("recover", "--yes")) == [] and load(files.mcp) == {"mcpServers": SERVERS}
