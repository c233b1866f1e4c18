import os

import pytest

from tests.support.agent_samples import dumps, finding
from tests.support.world import codes, write

SCRIPT = "#!/bin/sh\necho checked\n"


def hook(folder, command):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    return write(folder / "settings.json", dumps({"hooks": hooks}))


@pytest.mark.parametrize(
    "command",
    [
        '"$CLAUDE_PROJECT_DIR"/.claude/hooks/check.sh',
        "A=1 ${CLAUDE_PROJECT_DIR}/.claude/hooks/check.sh --fast >/dev/null 2>&1",
        "cat | bash .claude/hooks/check.sh",
    ],
)
def test_a_deleted_hook_script_comes_back_while_a_config_names_it(world, command):
    script = write(world.project / ".claude/hooks/check.sh", SCRIPT)
    script.chmod(0o755)
    settings = hook(script.parents[1], command)
    write(script.parents[1] / "CLAUDE.md", "The folder is still in use.\n")
    assert codes(world.json("diagnose")) == []
    script.unlink()
    assert "settings.json still names it" in finding(world.json("diagnose"), "resource.missing")["message"]
    assert codes(world.json("recover")) == []
    assert script.read_text() == SCRIPT and os.access(script, os.X_OK)
    for path in (script, settings):
        path.unlink()
    assert world.json("recover", "--yes")["actions"] == []


def test_a_script_that_is_not_executable_is_made_so_on_consent(world):
    script = write(world.home / ".claude/hooks/check.sh", SCRIPT)
    script.chmod(0o640)
    hook(script.parents[1], "sh ~/.claude/hooks/check.sh")
    assert codes(world.json("diagnose")) == []
    hook(script.parents[1], "~/.claude/hooks/check.sh")
    assert codes(world.json("recover")) == ["reference.not_executable"]
    assert codes(world.json("recover", "--yes")) == [] and script.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    "command",
    [
        "./gone.sh || true",
        "[ -x ./gone.sh ] && ./gone.sh",
        "cd web && ./gone.sh",
        "$TOOLS/gone.sh",
        "echo ./gone.sh",
        "no-such-program",
    ],
)
def test_what_is_unsure_is_not_reported(world, command):
    hook(world.project / ".claude", command)
    hook(world.home / ".claude", "$CLAUDE_PROJECT_DIR/gone.sh; ./gone.sh")
    assert codes(world.json("diagnose"), "warning", "critical", "unknown") == []


def test_mcp_commands_are_looked_for_and_never_run(world):
    ran = world.base / "ran"
    write(world.project / "serve", f"#!/bin/sh\ntouch {ran}\n").chmod(0o755)
    servers = {
        "fine": {"command": "./serve"},
        "gone": {"command": "node", "args": ["${workspaceFolder}/dist/index.js"]},
        "off": {"command": "/nowhere/off", "disabled": True},
        "odd": {"command": ["a"], "args": 3},
    }
    write(world.project / ".cursor/mcp.json", dumps({"mcpServers": servers}))
    write(world.home / ".codex/config.toml", '[mcp_servers.a]\ncommand = "/nowhere/a"\n')
    write(
        world.home / ".claude.json",
        dumps({"projects": {str(world.project): {"mcpServers": {"b": {"command": "./b"}}}}}),
    )
    found = [one["path"] for one in world.json("diagnose")["findings"] if one["code"] == "reference.missing"]
    assert sorted(found) == sorted(["/nowhere/a", str(world.project / "b"), str(world.project / "dist/index.js")])
    assert not ran.exists()


def test_a_program_that_is_not_on_healthds_path_is_unknown_not_broken(world):
    write(world.project / ".mcp.json", dumps({"mcpServers": {"a": {"command": "no-such-program"}}}))
    report = world.json("diagnose")
    assert report["status"] == "healthy" and "resource.program_not_found" in codes(report, "unknown")


def test_imports_are_followed_but_not_in_code_or_mentions(world):
    text = "See @docs/a.md. Ask @dev, dev@example.md or @types/node.\n`@no.md`\n```\n@no.md\n```\n@docs/empty.md\n"
    write(world.project / "CLAUDE.md", text.replace("\n", "\r\n"))
    write(world.project / "docs/empty.md", "")
    write(world.project / "docs/a.md", "@../CLAUDE.md and @my\\ notes.md\n")
    notes = write(world.project / "docs/my notes.md", "Notes.\n")
    assert codes(world.json("diagnose")) == []
    notes.unlink()
    write(world.project / "CLAUDE.local.md", "@~/gone.md\n")
    assert codes(world.json("diagnose")) == ["reference.missing", "resource.missing"]
    assert codes(world.json("recover")) == ["reference.missing"] and notes.read_text() == "Notes.\n"


def test_a_cloned_config_changes_nothing_outside_the_workspace(world):
    outside = write(world.base / "outside.sh", SCRIPT)
    hook(world.project / ".claude", str(outside))
    assert codes(world.json("recover", "--yes")) == ["reference.not_executable"]
    assert not os.access(outside, os.X_OK) and world.store().versions.of(outside) == []


def test_the_script_of_codex_notify_is_looked_for(world):
    script = write(world.home / "bin/notify.py", "print()\n")
    write(world.home / ".codex/config.toml", f'notify = ["python3", "{script}"]\n')
    assert codes(world.json("diagnose")) == []
    script.unlink()
    assert codes(world.json("diagnose")) == ["reference.missing"]


def test_a_bundlers_alias_is_no_import(world):
    write(world.project / "CLAUDE.md", "Texts are in @/messages/en.json and @/content/intro.md.\n")
    assert codes(world.json("diagnose")) == []
