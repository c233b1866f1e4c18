import json
import zlib

import pytest

from healthd.redact import mask
from tests.support.agent_samples import CODEX, SERVERS, dumps, load, main_config, set_up
from tests.support.http import Client
from tests.support.mcp_calls import call
from tests.support.world import codes, content, wait_for, write

TOKEN = "planted-7f3a9c"
WORD, HEX = "S3cretS3cret", "9f2c41d07be85a36"
RANDOM = "q7GH2xKp9ZRt4mWv8BNc3LdY"


@pytest.mark.parametrize(
    "text",
    [
        '{"env": {"A": "b}", "ANYTHING": "@"}}',
        '{"headers": {\n  "X-Thing":\n    "@',
        "{env: {ANYTHING: '@'}}",
        '[mcp_servers.a.env]\r\nA = "b"\r\n\r\nANYTHING = "@"\r\n',
        'http_headers = { "X-Thing" = "@" }',
        "a:\n  env:\n    A: b\n    ANYTHING: @\n",
        "environment:\n- ANYTHING=@\n",
        '"args": [\n  "--api-key",\n  "@"\n]',
        "args:\n  - --token\n  - @\n",
        "serve --client-secret @ --port 1",
        "GITHUB_PAT=@ serve",
        "curl -u dev:@ -H 'Authorization: Bearer @' -H 'X-Api-Key: @'",
        "postgres://dev:p%40:@%db/shop".replace("%db", "\0db"),
        "https://example.com/mcp?apiKey=@&x=1",
        '{"botToken": "a\\"@"}',
        '"{\\"password\\": \\"@\\"}"',
        'private_key = """\n@\n"""',
        '"args": ["-y", "@", "-k", "@", "--as=@", "X-Thing: @", "http://h/@"]',
        "args:\n  - serve\n  - @\n",
        '{"httpUrl": "https://@\0h/@/mcp?t=@#@"}',
        '[mcp_servers.a]\nenv.ANYTHING = "@"',
        '{"env": {"ANYTHING": @}}',
        '{"env":\n "ANYTHING": "@"}}',
        """{"command": "THING=@ curl -H 'X-Thing: @' http://h/?t=@"}""",
        "lost the value of password: @",
        "The deploy token is @.",
        "-----BEGIN PRIVATE KEY-----\nProc-Type: 4\n@\n-----END PRIVATE KEY-----",
    ],
)
def test_a_secret_is_masked_by_its_name_or_place(text):
    masked = mask(text.replace("@", TOKEN).replace("\0", "@"))
    assert TOKEN not in masked and "[masked]" in masked and mask(masked) == masked


@pytest.mark.parametrize("text", ["Use @ here", "https://hooks.example.com/T1/@", '["@"]', "https://@\0example.com"])
def test_a_secret_is_masked_by_its_shape(text):
    assert RANDOM not in mask(text.replace("@", RANDOM).replace("\0", "@"))


@pytest.mark.parametrize(
    "text",
    [
        "The file ~/.claude/.credentials.json does not parse: line 1, column 2: Unexpected token: expected a value.",
        "Others can read these credentials: /home/dev2/.codex/auth.json. Run `chmod 600 auth.json`.",
        "Basic authentication needs a password, and the bearer of a token should keep it secret.",
        'max_tokens = 4096\n"apiKey": "${API_KEY}"\n[mcp_servers.a.env]\n[other]\nname = "shop"',
        "Commit 54f50be1a3b7d7bb6f98bc50377926ca0b9de87820 of getUserProfileByIdV2HTTPHandler",
        "/state/backups/20261225T061048Z-0a1b2c3d-settings.json and https://example.com/docs/getting-started-with-v2",
        '{"env": {}, "name": "shop"}',
        "404 Client Error: Not Found for url: https://example.com/api/user-profiles?page=two",
        '{"args": ["-y", "@scope/server-memory", "mcp-remote", "/srv/a b", "--port=8080", "http://h:1/v1/mcp"]}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "unit",
    [
        "token",
        "env={",
        "[env]\n",
        "env:\n ",
        "a1B",
        "--key ",
        "http://a:",
        'key="\\',
        "eyJ-",
        "args=[",
        "url=a://",
        'command="A=',
    ],
)
def test_masking_does_not_hang_on_repetition(unit):
    assert mask(unit * (100_000 // len(unit)))


def test_a_planted_token_is_in_no_report_diff_or_log(world):
    files = set_up(world)
    server = {"command": "true", "args": ["--token", TOKEN], "env": {"A": TOKEN}, "headers": {"B": TOKEN}}
    servers = dumps({"mcpServers": {**SERVERS, "secretive": server}})
    codex = f'{CODEX}[mcp_servers.github.env]\nA = "{TOKEN}"\n'
    for path, text in ((files.mcp, servers), (files.cursor, servers), (files.gemini, servers), (files.codex, codex)):
        write(path, text)
    daemon = world.daemon("--verbose")
    world.run("pause")
    write(files.mcp, "{}")
    write(files.cursor, servers.replace("eu", "us")[: servers.rindex(TOKEN) + len(TOKEN)])
    write(files.codex, codex + f'A = "{TOKEN}2"\n')
    write(files.gemini, "")
    wait_for(lambda: "[config.wiped]" in daemon.log and content(files.gemini) != b"", "the daemon to notice")
    commands = [["diagnose"], ["recover", "--dry-run", "--yes"], ["recover", "--yes"], ["history"], ["status"]]
    said = [world.run(*command, *form).out for command in commands for form in (["--json"], [])]
    assert "secretive" in said[2] and "[masked]" in said[2]
    assert [text for text in [*said, daemon.log] if TOKEN in text] == []
    assert files.mcp.read_text() == servers


def _edit(old, new):
    return lambda text: text.replace(old, new, 1)


_RULES = [f"Bash(mysql -p{WORD})", f"Bash(sshpass -p {WORD} ssh box)", f"Bash(docker login -p {WORD})"]
_HOOK = {"type": "command", "command": f"tell --room {HEX}"}
_SERVER = {"mcpServers": {"shop": {"command": "true", "args": ["-y", HEX], "env": {"LOGIN": WORD}}}}
_NOTE = f'[mcp_servers.shop]\ncommand = "true"\n[mcp_servers.shop.env]\nA = """\n[x]\n"""\nB = "{WORD}"\n'
IN_DIFFS = {
    "permission rules": (".claude/settings.json", dumps({"permissions": {"allow": _RULES}}), lambda text: ""),
    "a hook's flag": (".claude/settings.json", dumps({"hooks": {"Stop": [{"hooks": [_HOOK]}]}}), lambda text: ""),
    "a command array": (".mcp.json", dumps({"mcpServers": {"shop": {"command": ["true", HEX]}}}), lambda text: ""),
    "env without its brace": (".mcp.json", json.dumps(_SERVER), _edit('"env": {', '"env": \0')),
    "env without its colon": (".mcp.json", json.dumps(_SERVER), _edit('"env":', '"env"')),
    "args without its bracket": (".mcp.json", json.dumps(_SERVER), _edit("[", "")),
    "args without its colon": (".mcp.json", json.dumps(_SERVER), _edit('"args":', '"args"')),
    "TOML after a long string": (".codex/config.toml", _NOTE, lambda text: ""),
}


@pytest.mark.parametrize(("name", "text", "damage"), IN_DIFFS.values(), ids=IN_DIFFS)
def test_a_dry_run_shows_a_diff_and_no_secret(world, name, text, damage):
    path = write((world.home if "codex" in name else world.project) / name, text)
    world.run("diagnose")
    write(path, damage(text))
    report = world.json("recover", "--dry-run", "--yes")
    assert WORD not in json.dumps(report) and HEX not in json.dumps(report)
    assert any("[masked]" in (action["diff"] or "") for action in report["actions"])


def test_no_surface_shows_a_secret_of_a_damaged_file(world):
    path = write(world.project / ".mcp.json", "{}")
    daemon = world.daemon("--verbose")
    world.run("pause")
    ask = Client(world.state)
    # With two slips no mend is exact, so there are losses to name.
    write(path, dumps(_SERVER).replace("[", "").replace('"env":', '"env"'))
    wait_for(lambda: "config.syntax" in daemon.log, "the daemon to notice")
    said = [ask("GET /diagnose").text, ask("POST /recover", {"dry_run": True, "yes": True}).text]
    said += [json.dumps(call(world, "recover", {"dry_run": True})), world.run("recover", "--dry-run", "--yes").out]
    report = world.json("recover", "--yes")
    [action] = report["actions"]
    diff = ask("GET /diff", id=action["id"]).json["diff"]
    assert action["outcome"] == "applied" and "[masked]" in diff
    said += [json.dumps(report), diff, ask("GET /history").text, json.dumps(call(world, "diagnose"))]
    said += [world.run(command).out for command in ("history", "status", "diagnose")]
    assert [text for text in [*said, daemon.log] if WORD in text or HEX in text] == []


def test_a_memory_servers_address_is_masked_whatever_the_tokens_shape(world):
    servers = {
        "memory": {"url": f"http://127.0.0.1:0/{TOKEN}?t={TOKEN}"},
        "mem0": {"command": "false", "args": [TOKEN]},
    }
    write(world.project / ".mcp.json", dumps({"mcpServers": servers}))
    for command in (["diagnose"], ["memory", "status"]):
        said = world.run(*command, "--json").out
        assert "mem0" in said and TOKEN not in said


def test_a_credentials_file_is_checked_but_is_nowhere_in_the_store(world):
    names = [".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"]
    paths = [write(world.home / name, dumps({"access": TOKEN})) for name in names]
    for path in paths:
        path.chmod(0o600)
    write(world.home / ".claude/CLAUDE.md", "@.credentials.json\n")
    (world.home / ".codex/AGENTS.md").symlink_to("auth.json")
    assert codes(world.json("diagnose")) == []
    write(paths[0], dumps({"access": TOKEN})[:-4])
    paths[1].unlink()
    report = world.json("recover", "--yes")
    assert codes(report) == ["resource.syntax"] and report["actions"] == [] and TOKEN not in json.dumps(report)
    kept = [zlib.decompress(row[0]) for row in world.store().db.rows("SELECT data FROM blobs")]
    kept += [path.read_bytes() for path in world.state.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in kept)


@pytest.mark.parametrize("damage", ["", "{}", '{"numStartups": 8, "mcpS'])
def test_an_account_token_is_never_brought_back(world, damage):
    main = write(world.home / ".claude.json", dumps(main_config(primaryApiKey=TOKEN)))
    world.run("diagnose")
    write(main, damage)
    world.run("recover", "--yes")
    assert load(main)["mcpServers"] == SERVERS and TOKEN not in main.read_text()


def test_a_token_that_the_present_file_holds_wins(world):
    main = write(world.home / ".claude.json", dumps({"primaryApiKey": TOKEN, **main_config()}))
    world.run("diagnose")
    write(main, main.read_bytes()[:200])
    world.run("recover")
    assert load(main)["primaryApiKey"] == TOKEN
    write(main, dumps({"primaryApiKey": "newer", "mcpServers": {"github": {"env": {"REGION": "us"}}}}))
    world.run("recover", "--yes")
    assert load(main)["primaryApiKey"] == "newer" and load(main)["mcpServers"]["github"]["env"] == {"REGION": "us"}


def test_restore_brings_no_account_token_back_either(world):
    main = write(world.home / ".claude.json", dumps(main_config(primaryApiKey=TOKEN)))
    world.run("diagnose")
    write(main, "")
    world.run("restore", main)
    assert load(main)["mcpServers"] == SERVERS and TOKEN not in main.read_text()
