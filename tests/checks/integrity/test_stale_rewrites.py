"""Writes that take a config back to an older version, or drop several hooks or deny rules, and edits that do not."""

import json
import tomllib
from datetime import datetime

import pytest

from tests.support.agent_samples import dumps, finding, load, main_config
from tests.support.world import codes, write


def hook(name):
    return {"type": "command", "command": f"echo {name}"}


def settings(hooks="ab", deny="ab", allow="ab", ask="", **more):
    lists = {"allow": allow, "deny": deny, "ask": ask}
    rules = {name: [f"Bash({one}-tool:*)" for one in letters] for name, letters in lists.items() if letters}
    groups = [{"matcher": "Bash", "hooks": [hook(one) for one in hooks]}]
    return {"model": "opus", "permissions": rules, "hooks": {"PreToolUse": groups}, **more}


def servers(*names):
    return {name: {"command": "true", "args": [name]} for name in names}


def seen(world, path, *versions):
    """The report on the last of them. Those before it must raise nothing."""
    for version in versions:
        write(path, version if isinstance(version, str) else dumps(version))
        report = world.json("diagnose")
        assert version is versions[-1] or codes(report) == [], version
    return report


@pytest.fixture
def path(world):
    return world.home / ".claude/settings.json"


def test_the_same_bytes_as_an_older_version_come_back_as_the_newest(world, path):
    newest = settings("abc", "abc", model="sonnet")
    message = finding(seen(world, path, settings(), settings("abc"), newest, settings()), "config.wiped")["message"]
    first = world.store().versions.of(path)[-1]
    assert f"older version ({first.id}," in message and "PreToolUse hook for Bash" in message
    assert "Bash(c-tool:*) in permissions.deny" in message
    assert [one["outcome"] for one in world.json("recover")["actions"]] == ["needs_consent"]
    assert codes(world.json("recover", "--yes")) == [] and path.read_text() == dumps(newest)
    world.run("undo")
    assert codes(world.json("diagnose")) == ["config.wiped"]
    world.run("accept", path)
    assert codes(seen(world, path, settings(theme="dark"))) == []
    world.run("undo")
    assert codes(world.json("diagnose")) == ["config.wiped"]


def test_a_stale_copy_with_its_writers_own_changes_stays_open_and_keeps_them(world, path):
    stale = json.dumps(settings(allow="abx", theme="dark"), indent="\t").replace("\n", "\r\n")
    assert codes(seen(world, path, settings(), settings("abc", "abc"), stale)) == ["config.wiped"]
    later = settings(allow="abxy", theme="light", verbose=True, model="haiku", includeCoAuthoredBy=False)
    assert codes(seen(world, path, later)) == ["config.wiped"]
    assert codes(world.json("recover", "--yes")) == []
    assert load(path) == {**later, **settings("abc", "abc", "abxy", model="haiku")}


def test_toml_that_goes_back_gets_its_servers_and_comments_again(world):
    old = '# Mine\nmodel = "a"\n\n[mcp_servers.one]\ncommand = "true"\nargs = ["--label", "the first of them"]\n'
    new = old + '\n# Second\n[mcp_servers.two]\ncommand = "true"\n\n[mcp_servers.three]\ncommand = "false"\n'
    path = world.home / ".codex/config.toml"
    report = seen(world, path, old, new, old.replace('"a"', '"b"'))
    assert "mcp_servers.two, mcp_servers.three" in finding(report, "config.wiped")["message"]
    assert codes(world.json("recover", "--yes")) == []
    assert tomllib.loads(path.read_text()) == {**tomllib.loads(new), "model": "b"} and "# Second" in path.read_text()


def test_plain_settings_of_separate_edits(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "app.yaml"\nrole = "config"\n')
    path, newest = world.project / "app.yaml", "# Mine\nname: shop\nport: 80\nregion: eu\n"
    report = seen(world, path, "# Mine\nname: shop\n", "# Mine\nname: shop\nport: 80\n", newest, "name:   'shop'\n")
    assert "port, region" in finding(report, "config.wiped")["message"]
    assert codes(world.json("recover", "--yes")) == [] and path.read_text() == newest


def test_the_present_token_wins_even_if_it_is_the_older(world):
    def config(token, *names):
        return {"mcpServers": {"gh": {"command": "true", "env": {"API_TOKEN": token}}, **servers(*names)}}

    path = world.project / ".mcp.json"
    seen(world, path, config("old-1234567890"), config("new-1234567890", "two"), config("old-1234567890"))
    (action,) = world.json("recover", "--yes")["actions"]
    assert load(path) == config("old-1234567890", "two") and "API_TOKEN" in action["lost"][0]


@pytest.mark.parametrize("added", [["two"], ["two", "three"]])
def test_a_busy_file_that_goes_back_to_a_version_that_was_thinned_out(world, added):
    def config(starts, *names):
        return main_config(numStartups=starts, mcpServers=servers("first", *names))

    path, stale = world.home / ".claude.json", {**config(3, "one"), "tipsHistory": {"new": 1}}
    history = [config(1), config(2, "one"), config(3, "one"), config(4, "one", *added), config(5, "one", *added)]
    assert "mcpServers.two" in finding(seen(world, path, *history, stale), "config.wiped")["message"]
    assert codes(seen(world, path, {**stale, "numStartups": 9})) == ["config.wiped"]
    assert codes(world.json("recover", "--yes")) == []
    assert load(path) == {**stale, **config(9, "one", *added)}


def test_what_comes_and_goes_in_a_busy_file_is_an_edit(world):
    plain = main_config()
    more = main_config(cachedGates={"a": 1}, promo={"seen": 1}, one=1, two=2, three=3, numStartups=9)
    with_server = {**plain, "mcpServers": {**plain["mcpServers"], **servers("new")}}
    assert codes(seen(world, world.home / ".claude.json", plain, more, {**plain}, with_server, {**plain})) == []


@pytest.mark.parametrize(("left", "what"), [(settings("bz", "abcd"), "3 hooks"), (settings("abcd", "ad"), "2 deny")])
def test_several_hooks_or_deny_rules_at_once_come_back_once_each(world, path, left, what):
    assert what in finding(seen(world, path, settings("abcd", "abcd"), left), "config.wiped")["message"]
    assert codes(world.json("recover", "--yes")) == []
    assert load(path) == settings("abcdz" if "hooks" in what else "abcd", "abcd")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".gemini/settings.json", '// Mine\n{"tools": {"exclude": ["glob"@]}}'),
        (".openclaw/openclaw.json", "{ tools: { deny: ['exec'@] } }"),
        (".codex/config.toml", '[mcp_servers.one]\ncommand = "true"\ndisabled_tools = ["drop"@]\n'),
    ],
)
def test_other_agents_deny_rules(world, name, text):
    whole = text.replace("@", ', "browser", "cron"')
    assert codes(seen(world, world.home / name, whole, text.replace("@", ""))) == ["config.wiped"]
    assert codes(world.json("recover", "--yes")) == [] and (world.home / name).read_text() == whole


@pytest.mark.parametrize(
    ("later", "own"),
    [
        ([settings("abc")], {}),
        ([settings(deny="abc")], {"allow": "abx"}),
        ([settings(model="sonnet"), settings(model="sonnet", verbose=True)], {}),
    ],
)
def test_an_older_version_that_lacks_one_guard_or_the_values_of_two_edits(world, path, later, own):
    assert codes(seen(world, path, settings(), *later, settings(**own))) == ["config.wiped"]
    assert codes(world.json("recover", "--yes")) == []
    assert load(path) == (settings(deny="abc", **own) if own else later[-1])


MANY = [f"number-{n}" for n in range(60)]
WIDER = settings() | {"permissions": {"deny": ["Bash"]}}
STATUS = {"type": "command", "command": "true", "padding": 0}


@pytest.mark.parametrize(
    "versions",
    [
        pytest.param([settings(), settings(allow=MANY), settings()], id="an allow list is pruned"),
        pytest.param([settings(), settings("b"), settings("b", "b")], id="one goes at a time"),
        pytest.param([settings(model=one, theme=one) for one in ("dark", "light", "auto", "dark")], id="profiles"),
        pytest.param([settings(), settings(model="a", verbose=True), settings()], id="values are toggled"),
        pytest.param([settings(), settings(statusLine=STATUS), settings()], id="one table is undone"),
        pytest.param([settings(), settings(companyAnnouncements=list("abc")), settings()], id="one list is undone"),
        pytest.param([settings(), settings("xy", "xy"), settings()], id="hooks and rules are changed back"),
        pytest.param(
            [settings(deny="a"), settings(deny="abcd"), settings(deny="a", ask="bc", allow="abd")], id="moved"
        ),
        pytest.param([settings(deny="abc", allow=""), WIDER], id="a wider rule takes their place"),
        pytest.param(
            [settings(), settings("abc", "abc"), settings("abc", "abc", verbose=True), settings(verbose=True)],
            id="something later is kept",
        ),
    ],
)
def test_edits(world, path, versions):
    assert codes(seen(world, path, *versions)) == []


def test_a_server_goes_with_its_own_rules(world):
    def config(*names):
        return {"mcpServers": servers(*names), "tools": {"allowed": [f"{name}__read" for name in names]}}

    assert (
        codes(seen(world, world.home / ".gemini/settings.json", config("one"), config("one", "two"), config("one")))
        == []
    )


def test_hooks_that_move_to_the_local_settings(world, path):
    seen(world, path, settings("abcd"))
    write(path.with_name("settings.local.json"), dumps(settings("bcd")))
    assert codes(seen(world, path, settings("a"))) == []


def test_healthds_own_ways_back_and_gits_are_edits(world):
    path = world.project / ".claude/settings.json"
    seen(world, path, settings())
    world.commit()
    seen(world, path, settings("abcd", "abcd"))
    world.commit()
    world.git("checkout", "-q", "HEAD~")
    assert codes(world.json("diagnose")) == []
    path = world.home / ".claude/settings.json"
    seen(world, path, settings(), settings("abcd", "abcd"))
    new, old = world.store().versions.of(path)
    for command in (["restore", path, "--version", old.id], ["restore", path, "--version", new.id], ["undo"]):
        assert world.run(*command).status == 0 and codes(world.json("diagnose")) == []
    assert load(path) == settings()


def test_an_undo_that_brings_back_a_much_smaller_good_version(world, path):
    seen(world, path, {"model": "opus"}, settings())
    new, old = world.store().versions.of(path)
    for command in (["restore", path, "--version", old.id], ["restore", path, "--version", new.id], ["undo"]):
        assert world.run(*command).status == 0
    assert codes(world.json("diagnose")) == [] and load(path) == {"model": "opus"}


def test_a_folder_that_is_restored_to_a_time_and_an_integration_that_is_removed(world, path):
    seen(world, path, settings())
    then = datetime.now().isoformat()
    seen(world, path, settings("abcd", "abcd"))
    assert world.run("restore", path.parent, "--at", then).status == 0 and load(path) == settings()
    for arguments in ([], ["--remove"]):
        assert codes(world.json("diagnose")) == [] and world.run("integrate", "claude", *arguments).status == 0
    assert codes(world.json("diagnose")) == [] and load(path) == settings()
