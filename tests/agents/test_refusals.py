"""A config that parses and that its agent refuses, with no agent installed: the finding, `recover` and `fallback`."""

import json
from codecs import BOM_UTF8

import pytest

from fallbacks.stand_ins import is_stand_in
from tests.support.world import codes, content, write

DENY = {"permissions": {"deny": ["Read(a)", "Read(b)", "Read(c)", "Read(d)"]}}
FORBID = 'prefix_rule(pattern=["rm"], decision="forbidden")\n'


@pytest.fixture
def settings(world):
    return world.project / ".claude/settings.json"


def edit(world, path, *versions):
    """Each is seen in turn. Returns the last report."""
    for version in versions:
        write(path, version if isinstance(version, str | bytes) else json.dumps(version, indent=2) + "\n")
        report = world.json("diagnose")
    return report


def only(report):
    [finding] = [one for one in report["findings"] if one["severity"] in ("warning", "critical")]
    return finding


@pytest.mark.parametrize("start", [b"", BOM_UTF8])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_the_finding_has_the_key_and_the_consequence_and_consent_corrects_it_alone(world, settings, start, line_end):
    typed = json.dumps({"cleanupPeriodDays": "365", "model": "é", **DENY}, indent=3).encode().replace(b"\n", line_end)
    finding = only(edit(world, settings, {"cleanupPeriodDays": 30, **DENY}, start + typed))
    assert finding["severity"] == "critical" and "`cleanupPeriodDays` must be a whole number" in finding["message"]
    assert "Claude Code ignores this whole file, with its 4 deny rules" in finding["message"]
    world.run("recover")
    assert content(settings) == start + typed
    assert world.run("recover", "--yes").status == 0 and content(settings) == typed.replace(b'"365"', b"365")


def test_without_a_plain_reading_it_gets_its_earlier_value(world, settings):
    edit(world, settings, {"cleanupPeriodDays": 30}, {"cleanupPeriodDays": "a year", "model": "new"})
    report = world.json("recover", "--yes")
    assert json.loads(content(settings)) == {"cleanupPeriodDays": 30, "model": "new"}
    assert report["status"] == "healthy" and report["actions"][0]["lost"] == ["the new value of `cleanupPeriodDays`"]


def test_an_item_that_moved_does_not_get_the_value_of_another(world, settings):
    def hook(command):
        return {"matcher": command, "hooks": [{"type": "command", "command": command}]}

    earlier, broken = [hook("a"), hook("b")], {"matcher": "c", "command": "c"}
    edit(world, settings, {"hooks": {"PreToolUse": earlier}}, {"hooks": {"PreToolUse": [broken, *earlier]}})
    assert codes(world.json("recover", "--yes")) == ["config.data_lost"]
    assert json.loads(content(settings)) == {"hooks": {"PreToolUse": earlier}}


def test_with_nothing_to_go_by_only_safe_mode_takes_the_key_out(world, settings):
    edit(world, settings, {"cleanupPeriodDays": "a year", **DENY})
    typed = content(settings)
    assert codes(world.json("recover", "--yes")) == ["config.invalid"] and content(settings) == typed
    [action] = world.json("fallback")["actions"]
    assert json.loads(content(settings)) == DENY
    assert "`cleanupPeriodDays`" in action["summary"] and "set aside" in action["summary"]
    world.run("fallback", "--off")
    assert content(settings) == typed


def test_a_released_auto_setting_does_not_cover_it(world, settings):
    world.settings('[remedies]\nroll-back = "auto"\nmend = "auto"\n')
    edit(world, settings, {"cleanupPeriodDays": 30}, {"cleanupPeriodDays": "365"})
    assert codes(world.json("recover")) == ["config.invalid"]


def test_a_refused_version_is_passed_over_by_a_restore_and_named(world, settings):
    edit(world, settings, {"cleanupPeriodDays": 30}, {"cleanupPeriodDays": "365", "model": "new"})
    write(settings, "")
    [action] = world.json("recover")["actions"]
    assert json.loads(content(settings)) == {"cleanupPeriodDays": 30} and "broken edit" in " ".join(action["lost"])


@pytest.mark.parametrize("loss", ["emptied", "cut", "deleted"])
def test_a_refused_version_is_better_than_none(world, settings, loss):
    edit(world, settings, {"cleanupPeriodDays": "a year", **DENY})
    whole = content(settings)
    if loss == "deleted":
        settings.unlink()
        world.run("restore", settings)
    else:
        write(settings, whole[: 20 if loss == "cut" else 0])
        world.run("recover")
    assert content(settings) == whole


def test_servers_in_the_wrong_file_are_a_warning_and_are_never_taken_out(world, settings):
    finding = only(edit(world, settings, DENY, {"mcpServers": {"a": {"command": "true"}}, **DENY}))
    typed = content(settings)
    assert finding["code"] == "config.ignored_key" and "`mcpServers`" in finding["message"]
    world.run("recover", "--yes")
    world.run("fallback")
    assert content(settings) == typed


def test_an_unknown_key_is_no_fault_and_a_retired_one_is_info(world, settings):
    assert edit(world, settings, {"ofALaterRelease": 1})["findings"] == []
    assert codes(edit(world, settings, {"allowedTools": ["Read"]}), "info") == ["config.retired_key"]


def test_a_secret_in_the_wrong_place_is_not_shown(world, settings):
    write(settings, json.dumps({"env": "plain looking value"}))
    assert "plain looking" not in world.run("diagnose").out + world.run("fallback").out


def test_a_misspelt_section_gets_its_name_back_with_its_comments(world):
    config = world.home / ".openclaw/openclaw.json"
    edit(world, config, "{gateway: {port: 1}}", "{Gateway: { // Ours\n port: 2}}")
    world.run("recover", "--yes")
    assert content(config) == b"{gateway: { // Ours\n port: 2}}"


def test_a_fault_in_an_included_file_is_that_files(world):
    main = write(world.home / ".openclaw/openclaw.json", '{gateway: {$include: "./parts/my gateway.json5"}}')
    part = main.parent / "parts/my gateway.json5"
    finding = only(edit(world, part, '{mode: "local"}', '{mode: "local", port: "8000"}'))
    assert finding["path"] == str(part) and "`port`" in finding["message"]
    assert world.run("recover", "--yes").status == 0 and content(part) == b'{mode: "local", port: 8000}'
    part.unlink()
    assert world.run("recover").status == 0 and part.exists()


@pytest.mark.parametrize("name", ["./openclaw.json", "./never.json5", 3])
def test_an_include_that_leads_nowhere_stops_it(world, name):
    main = write(world.home / ".openclaw/openclaw.json", json.dumps({"tools": {"$include": name}}))
    assert "config.invalid" in codes(world.json("diagnose"))
    world.run("fallback")
    assert json.loads(content(main)) == {"tools": {}}


@pytest.mark.parametrize("name", ["work/my shop/.codex/config.toml", "home/.codex/fast.config.toml"])
def test_a_layer_may_lean_on_the_users_config_and_is_not_blamed_for_it(world, name):
    users = write(world.home / ".codex/config.toml", '[mcp_servers.a]\ncommand = "true"\n')
    layer = world.base / name
    assert codes(edit(world, layer, "[mcp_servers.a]\nenabled = false\n")) == []
    assert only(edit(world, users, '[mcp_servers.a]\ncommand = "true"\nargs = 3\n'))["path"] == str(users)
    write(users, '[mcp_servers.a]\ncommand = "true"\n')
    assert only(edit(world, layer, '[mcp_servers.a]\nenabled = "false"\n'))["path"] == str(layer)


def test_a_file_that_codex_needs_comes_back_and_one_that_never_was_stops_it(world):
    config, prompt = world.home / ".codex/config.toml", write(world.home / ".codex/base.md", "Be brief.\n")
    assert codes(edit(world, config, 'model_instructions_file = "base.md"\n')) == []
    prompt.unlink()
    assert world.run("recover").status == 0 and content(prompt) == b"Be brief.\n"
    assert (
        "names a file that is not there" in only(edit(world, config, 'model_instructions_file = "new.md"\n'))["message"]
    )
    write(prompt.with_name("new.md"), "Be kind.\n")
    assert codes(world.json("diagnose")) == []


def test_a_new_rule_that_does_not_parse_becomes_a_comment(world):
    rules, slip = world.home / ".codex/rules/default.rules", 'prefix_rule(pattern=["a" decision="allow")\n'
    later = FORBID.replace("rm", "dd")
    assert only(edit(world, rules, FORBID, FORBID + slip + later))["line"] == 2
    assert world.run("recover", "--yes").status == 0 and content(rules).decode() == f"{FORBID}# {slip}{later}"


def test_a_rule_that_an_edit_broke_comes_back(world):
    rules = world.home / ".codex/rules/default.rules"
    edit(world, rules, FORBID, FORBID.replace("]", ""))
    world.run("fallback")
    assert content(rules).decode() == FORBID


def test_safe_mode_mends_a_dropped_config_and_leaves_it_mended(world, settings):
    write(settings, '{"model": "a",}\n')
    world.run("fallback")
    world.run("fallback", "--off")
    assert content(settings) == b'{"model": "a"}\n'


def test_a_stand_in_has_no_key_that_would_be_refused(world):
    folders = write(world.home / ".gemini/trustedFolders.json", "]] not folders")
    world.run("fallback")
    assert is_stand_in(content(folders)) and json.loads(content(folders)) == {}


def test_a_stand_in_stays_while_an_edit_is_set_aside(world):
    config = write(world.home / ".gemini/settings.json", "[1]")
    for command in (["fallback"], ["recover"], ["fallback", "--off"]):
        world.run(*command)
    assert content(config) == b"[1]"


def test_a_mend_after_a_correction_does_not_keep_the_edit_from_coming_back(world, settings):
    typed = content(write(settings, BOM_UTF8 + b'{"env": "A=1"}'))
    world.run("fallback")
    world.run("fallback", "--off")
    assert content(settings) == typed


def test_what_safe_mode_wrote_is_not_taken_for_an_earlier_version(world, settings):
    typed = content(write(settings, '{"cleanupPeriodDays": "a year"}'))
    for command in (["fallback"], ["fallback", "--off"], ["recover", "--yes"]):
        world.run(*command)
    assert content(settings) == typed


def test_a_name_that_may_mean_the_opposite_is_no_typo(world):
    config = world.home / ".openclaw/openclaw.json"
    edit(world, config, *({"channels": {"telegram": one}} for one in ({"allowFrom": ["1"]}, {"allowlist": ["6"]})))
    world.run("fallback")
    assert "allowFrom" not in json.loads(content(config))["channels"]["telegram"]


def test_two_bad_rules_cost_no_good_one(world):
    rules = write(world.home / ".codex/rules/a.rules", FORBID + FORBID.replace("forbidden", "deny") * 2)
    world.run("fallback")
    assert [line[0] for line in content(rules).decode().splitlines()] == ["p", "#", "#"]


def test_a_gateway_needs_its_mode_and_safe_mode_gives_it_one(world):
    config = world.home / ".openclaw/openclaw.json"
    assert codes(edit(world, config, {"gateway": {"port": 1}})) == []
    write(world.home / ".config/systemd/user/openclaw-gateway.service", "[Service]\nExecStart=openclaw gateway\n")
    world.settings("[checks.services]\nenabled = false\n")
    assert "`gateway.mode`" in only(world.json("diagnose"))["message"]
    world.run("fallback")
    assert json.loads(content(config)) == {"gateway": {"port": 1, "mode": "local"}}


def test_safe_mode_says_what_it_could_not_help(world, settings):
    write(settings, "]] not settings")
    [action] = world.json("fallback")["actions"]
    assert (action["outcome"], action["path"]) == ("failed", str(settings)) and "could not help" in action["summary"]
