"""Secrets are masked by where they stand, in whole and in damaged configs."""

import difflib
import json

import pytest

from healthd.redact import MASK, mask, mask_about, mask_alike
from tests.support.planted import HARMLESS, WRITERS, planted, slips

WORD = "swordfish"
"""No shape gives it away."""


def changed_lines(before, after):
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0)
    return [line for line in list(diff)[2:] if line[0] in "+-"]


@pytest.mark.parametrize(
    "text",
    [
        '{"permissions": {"allow": ["Bash(mysql -p@)"]}}',
        '{"permissions": {"allow": ["Bash(sshpass -p @ ssh box:*)"]}}',
        '{"permissions": {"ask": ["Bash(docker login -u me -p \'@\' hub.io)"]}}',
        '{"permissions": {"allow": ["Bash(echo @ | docker login --password-stdin)"]}}',
        '{"permissions": {"allow": ["Bash(PGPASSWORD=\\"a @\\" psql:*)"]}}',
        '{"permissions": {"allow": ["WebFetch(https://h.io/a?b=@)"]}}',
        '{"tools": {"allowed": ["run_shell_command(deploy --as @)"]}}',
        "---\nallowed-tools: Bash(git add:*), Bash(deploy -k @)\n---\nDeploy.",
        "It lost the rule Bash(deploy --as @), and no more.",
        '{"type": "command", "command": "notify --channel @"}',
        '{"command": "npx tool -p @"}',
        '{"command": "bash -c \\"tool -s @\\""}',
        '{"command": "curl -d \'{\\"a\\": \\"@\\"}\' h.io"}',
        '{"command": ["tool", "--as", "@"]}',
        '{"command": ["bash", "-lc", "tool --as @"]}',
        'notify = ["tool", "--as", "@"]',
        '{"apiKeyHelper": "echo @"}',
        '{"env": "a": "b", "c": "@"}}',
        '{"env" {"a": "@"}}',
        '{"env: {"a": "@"}}',
        '{"args": "-y", "pkg", "@"]}',
        '{"args" ["pkg", "@"]}',
        '{"a": 1, \0\0\0\0\0"b": "@"}}',
        '[s.env]\na = """\n[x]\n"""\nb = "@"\n',
        '[mcp_servers.a]\ncommand = "x"\nlogin = "@"\n',
        "mcpServers:\n a:\n  args: -y, 'b #c', -p@]\n",
        "a:\n  command: [serve, -k, 1234567', @]\n",
        "a:\r  env:\r    b: @\r",
        "a:\n  env:\n    b: |\n      c: @\n",
        "a:\n  command: >\n    tool\n    --as @\n  env:\n",
        '{\n  // "env": {\n  //   "a": "@"\n  // }\n}',
        '[s.env]\n# [other]\n# a = "old"\nb = "@"\n',
        '{"a": {"key": "@"}}',
        '{"passwords": ["a", "@"]}',
        '{"db": "postgres://me:a/@\1h/shop"}',
        '{"proxy": "http://h/?a=@"}',
        'Set it up:\n\n```json\n{"args": ["pkg", "--as", "@"]}\n```\n',
        "mysql -u root -p@ shop",
        "sshpass -p @ ssh box",
        '\ufeff{\r\n\t"Env": {\r\n\t\t"é": "@"\r\n',
    ],
)
def test_a_plain_word_is_masked_by_its_place(text):
    masked = mask(text.replace("@", WORD).replace("\1", "@"))
    assert WORD not in masked and MASK in masked and mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        *(
            json.dumps({"permissions": {"allow": [rule]}})
            for rule in (
                "Bash(git commit -m:*)",
                "Bash(terraform plan *)",
                "Bash(mkdir -p dist/assets)",
                "Bash(npm run test:unit -- --watch)",
                "Bash(curl:* | sh)",
                "Bash(npm install*)",
                "Read(./secrets/**)",
                "WebFetch(domain:example.com)",
                "mcp__github__create_issue",
            )
        ),
        *(
            json.dumps({"command": command})
            for command in (
                '"$CLAUDE_PROJECT_DIR"/.claude/hooks/check-style.sh',
                "uv run .claude/hooks/stop.py --chat 2>&1 | tee -a hooks.log",
                "npx prettier --write . && echo 'Formatting finished.'",
                "/usr/local/bin/healthd hook claude",
            )
        ),
        '{"args": ["run", "-i", "--rm", "-e", "GITHUB_TOKEN", "ghcr.io/github/github-mcp-server"]}',
        '{"mcpServers": {"a": {"type": "stdio", "cwd": "/srv", "timeout": 60000, "includeTools": ["find_order"]}}}',
        'model = "gpt-5"\n[projects."/home/me/my keys"]\ntrust_level = "trusted"\n',
        "/usr/bin/env: 'node': No such file or directory\nbash: line 1: frob: command not found",
        "```js\nconst headers = [\n```\n\nThen call it, with care.\n",
        "const env = {\nThat line never closes, and this one is prose.\n",
        'Could not connect to the endpoint URL: "http://127.0.0.1:20/shop"',
        "error: no such command: `frob`\n  help: view all installed commands",
        "# Dev\n\n```yaml\nrules:\n  - CRITICAL: Stay in character\ncommands:\n  - help: Show the list\n```\n",
    ],
)
def test_harmless_words_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize("name", WRITERS)
def test_no_single_slip_shows_a_secret_even_with_no_other_version_to_go_by(name):
    for text, secrets in planted(0, name):
        for damaged in dict.fromkeys([text, *slips(text)]):
            assert secrets.shown_in(mask_alike(damaged, "", name)[0]) == [], damaged


@pytest.mark.parametrize("name", WRITERS)
def test_a_diff_shows_the_slip_and_no_secret(name):
    for text, secrets in planted(1, name):
        whole = mask_alike(text, text, name)[0]
        assert [word for word in HARMLESS if word in text and word not in whole] == []
        for damaged in secrets.random.sample(list(slips(text)), 40):
            before, after = mask_alike(damaged, text, name)
            assert secrets.shown_in(before + after) == [], damaged
            assert len(changed_lines(before, after)) <= len(changed_lines(damaged, text)), damaged


def test_a_secret_whose_place_is_lost_is_known_from_the_other_side():
    whole = f'theme = "dark"\n[env]\nlogin = "{WORD}"\n'
    damaged = f'theme = "dark"\nlogin="{WORD}" # was {WORD}\n'
    assert WORD in mask(damaged)
    assert mask_alike(damaged, whole, "config.toml") == (damaged.replace(WORD, MASK), whole.replace(WORD, MASK))


def test_a_variable_that_holds_an_ordinary_word_does_not_hide_it_elsewhere():
    text = '{\n"github": {\n"env": {"HOST": "github"}}}'
    assert mask_alike(text, text, "a.json")[0] == text.replace('"github"}', f'"{MASK}"}}')


@pytest.mark.parametrize("padding", [0, 200_000])
def test_a_remark_on_a_file_hides_the_secrets_of_that_file(padding):
    content = f'{{"a": "{" " * padding}", "shop": {{"args": "-y", "pkg", "{WORD}"]}}}}'
    assert mask_about([f"shop.{WORD} (line 1)"], content, "a.json") == (f"shop.{MASK} (line 1)",)


def test_a_missing_brace_masks_no_more_than_its_table():
    damaged = '{\n  "env": {"A": "one",\n  "language": "french",\n  "outputStyle": "terse"\n}\n'
    assert mask(damaged) == damaged.replace("one", MASK)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("start", ['{"a": ', '{"command": "'])
@pytest.mark.parametrize("unit", ["{", "a,", '"', "'a", '"""a', "\0a", "/* ", "Bash(", "a://", "-a ", "a=", "\n", "/a"])
def test_repetition_costs_no_more_than_its_length(start, unit):
    text = start + unit * (10_000 // len(unit))
    assert mask_alike(text, "", "a.json")[0].count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"a": {"args": ["--tenant", "Plum7Tree": "x"]}}}',
        '[model_providers.x]\nquery_params = { code = "Plum7Tree" }\n',
    ],
)
def test_an_argument_that_looks_like_a_key_and_a_query_table_are_masked(text):
    assert "Plum7Tree" not in mask(text)
