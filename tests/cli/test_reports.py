"""What a person reads: it fits a screen, uses the agent's words, and ends with a command that works."""

import contextlib
import logging
import pty
import re
import shlex
import shutil
import time

import pytest

from healthd import api, cli
from healthd.cli.sections import sections
from healthd.daemon.logs import log_news
from healthd.model.wording import as_done, as_means
from healthd.notify.ledger import Ledger
from healthd.system import progress
from tests.support.world import content, write

SERVERS = '{"mcpServers": {"github": {"command": "cat"}, "acme": {"command": "cat"}}}\n'


def rows(text):
    return sum(max(1, -(-len(line) // 80)) for line in text.splitlines())


def markdown(path, name):
    return write(path, f"---\nname: {name}\ndescription: Does {name}.\n---\nDo {name}.\n")


def skills(root, names):
    for name in names:
        markdown(root / f".claude/skills/{name}/SKILL.md", name)
        write(root / f".claude/skills/{name}/run.sh", f"echo {name}\n")
    return [root / f".claude/skills/{name}" for name in names]


def next_command(text):
    (command,) = re.findall(r"^  \$ healthd (.*)$", text, re.MULTILINE)
    return shlex.split(command)


def test_many_deleted_skills_are_told_once_everywhere(world, monkeypatch, caplog):
    folders = skills(world.project, [f"s{number:02}" for number in range(24)])
    before = api.diagnose(world.project)
    for folder in folders[:12]:
        shutil.rmtree(folder)
    monkeypatch.chdir(world.base)
    told = "12 skills in .claude/skills were deleted: s00, s01, s02 and 9 more."
    said = world.run("diagnose", world.project).out
    assert told in said and rows(said) < 24
    assert 'The skill "s11" was deleted (2 files).' in world.run("diagnose", world.project, "-v").out

    report, ledger = api.diagnose(world.project), Ledger(world.store())
    assert len(report.findings) == 12 and "subject" not in report.model_dump()["findings"][0]
    ledger.hear("/shop", report)
    assert ledger.take_notice({"/shop"}).body.splitlines() == [told, "To see what to do, run: healthd diagnose /shop"]
    with caplog.at_level(logging.INFO, "healthd"):
        log_news(before, report)
    assert [told in one for one in caplog.messages if "skill" in one] == [True]

    accepted = world.run("accept", folders[0].parent).out
    assert accepted.endswith("skills as they are: s00, s01, s02 and 9 more.\n") and accepted.startswith("Accepted 12")
    world.run("-C", world.project, "undo")
    done = world.run(*next_command(said))
    assert (done.status, rows(done.out) < 24, "Done: Brought back" in done.out) == (0, True, True)
    assert all((folder / "run.sh").exists() for folder in folders)


def test_a_dozen_different_faults_fit_gravest_first(world):
    root = world.project
    whole = {
        ".mcp.json": (SERVERS, "{}"),
        ".claude/settings.json": ('{"model": "opus"}', '{"model":'),
        ".gemini/settings.json": ('{"ui": {}}', ""),
        ".codex/config.toml": ('model = "a"\n', "<<<<<<< a\nx = 1\n=======\nx = 2\n>>>>>>> b\n"),
        ".cursor/mcp.json": (SERVERS, "\0" * len(SERVERS)),
        "CLAUDE.md": ("# Ours\n", ""),
        ".claude/rules/style.md": ("Be brief.\n", ""),
        ".claude/commands/ship.md": ("Ship it.\n", "\0" * 9),
        ".claude/agents/reviewer.md": ("---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n", ""),
        ".claude/output-styles/terse.md": ("Be terse.\n", None),
        ".claude/hooks/check.sh": ("true\n", None),
    }
    folders = skills(root, ["deploy", "lint"])
    for name, (text, _) in whole.items():
        write(root / name, text)
    world.run("diagnose")
    for name, (_, text) in whole.items():
        (root / name).unlink() if text is None else write(root / name, text)
    shutil.rmtree(folders[0])

    said = world.run("diagnose").out
    order = re.findall(r"^(CRITICAL|WARNING|INFO)", said, re.MULTILINE)
    assert rows(said) < 24 and order == sorted(order, key=["CRITICAL", "WARNING", "INFO"].index)
    everything = world.run("diagnose", "--verbose").out
    for sentence in (
        'The subagent "reviewer" (.claude/agents/reviewer.md)',
        'The rule "style"',
        'The command "ship"',
        'The output style "terse"',
        'The hook "check.sh"',
        "The instructions file CLAUDE.md",
        'Claude Code will start without the skill "deploy".',
        "Claude Code will start without the MCP servers github and acme.",
    ):
        assert sentence in everything
    assert not re.search("persona|task|resource", re.sub(r"\[\S+\]", "", everything))
    for arguments in (["recover", "--dry-run"], ["recover"], ["fallback"], ["status"]):
        assert rows(world.run(*arguments).out) < 24, arguments


def test_a_fix_names_its_version_and_is_in_the_past_only_once_it_is_made(world):
    config = write(world.project / ".mcp.json", SERVERS)
    world.run("diagnose")
    write(config, "")
    assert re.search(r"Fix: restore the version from \d\d:\d\d today\.", world.run("diagnose").out)
    assert not re.search("Done|Restored|is as it was", world.run("recover", "--dry-run").out)
    assert re.search(r"Done: Restored \.mcp\.json to the version from \d\d:\d\d today", world.run("recover", "-y").out)
    # It will be read on other days.
    assert re.search(r"\d\d:\d\d on \d{4}-", world.repairs()[0]["summary"])


def test_a_mend_is_not_told_as_done_before_it_is(world):
    write(world.project / ".mcp.json", SERVERS.replace("}, ", "} "))
    assert "Would do: Mend .mcp.json by adding a missing comma" in world.run("recover", "--dry-run").out
    assert "Done: Mended .mcp.json by adding a missing comma" in world.run("recover").out
    assert as_means("added or removed a comma") == "adding or removing a comma"


def test_two_faults_keep_what_it_takes_to_mend_them_by_hand(world):
    for path in (world.home / ".claude.json", world.project / ".claude/settings.json"):
        write(path, '{"model": "a", "env": {"A": "1", "B": "2", "theme": "dark"}\n')
    said = world.run("recover", "--yes").out
    assert said.count("is missing at line 1, column 32") == said.count("Correct it in an editor.") == 2


def test_a_long_diff_of_a_dry_run_is_abridged_unless_all_is_asked_for(world):
    path = write(world.project / "CLAUDE.md", "".join(f"Rule {number}.\n" for number in range(300)))
    world.run("diagnose")
    write(path, "")
    for command in (["recover"], ["restore", path]):
        said = world.run(*command, "--dry-run").out
        assert rows(said) < 24 and "+Rule 0." in said and "more lines" in said and "--verbose" in said
        assert "+Rule 299." in world.run(*command, "--dry-run", "--verbose").out


def test_the_history_tells_a_small_restore_once(world):
    (folder,) = skills(world.project, ["deploy"])
    world.run("diagnose")
    shutil.rmtree(folder)
    world.run("recover", "--yes")
    assert world.run("history").out.count("restore-folder") == 1


def test_each_file_goes_by_the_word_of_its_agent(world):
    titles = {
        ".github/agents/rev.agent.md": 'custom agent "rev"',
        ".github/copilot-instructions.md": "instructions file",
        ".clinerules/workflows/ship.md": 'workflow "ship"',
        ".opencode/plugins/bell.js": 'plugin "bell"',
        ".qwen/skills/deploy/SKILL.md": 'skill "deploy"',
    }
    paths = [markdown(world.project / name, "deploy") for name in titles]
    world.run("diagnose")
    for path in paths:
        write(path, "")
    said = world.run("diagnose").out
    assert all(f"The {title} " in said for title in titles.values()) and not re.search("persona|task|resource", said)
    assert all(re.match("Copilot|Cline|OpenCode|Qwen", one["impact"]) for one in world.json("diagnose")["findings"])


def test_the_daemon_tells_a_deletion_whole_though_it_sees_its_start(world):
    folders = skills(world.project, [f"s{number:02}" for number in range(16)])
    world.run("init")
    daemon = world.daemon()
    for folder in folders[:6]:
        for path in list(folder.iterdir()):
            path.unlink()
        time.sleep(0.1)  # The pace of a slow disk.
        folder.rmdir()
    daemon.wait_for_log("degraded")
    assert re.findall(r": (.*) \[folder.lost", daemon.log) == [
        "6 skills in .claude/skills were deleted: s00, s01, s02 and 3 more."
    ]


def test_the_commands_that_it_prints_keep_to_what_was_asked_from_where_it_was_asked(world, monkeypatch):
    one, other = write(world.project / ".mcp.json", SERVERS), write(world.project / ".cursor/mcp.json", SERVERS)
    world.run("diagnose")
    write(one, ""), write(other, "")
    monkeypatch.chdir(world.base)
    planned = world.run("-C", world.project, "recover", "--dry-run", "--only", ".mcp.json").out
    done = world.run(*next_command(planned)).out
    assert (content(one), content(other)) == (SERVERS.encode(), b"")
    world.run(*shlex.split(re.search("Undo: healthd (.*)", done)[1]))
    assert content(one) == b""


def test_many_workspaces_fit_with_the_gravest_first(world):
    for number in range(21):
        world.store().registry.register(write(world.base / f"p{number:02}/CLAUDE.md", "# Ours\n").parent)
    write(world.base / "p17/.mcp.json", "<<<<<<< a\n{}\n=======\n[]\n>>>>>>> b\n")
    for said in (world.run("diagnose", "--all").out, world.run("status").out):
        assert rows(said) < 24 and re.search(r"/p\d\d", said)[0] == "/p17"
        assert str(world.base / "p17") in next_command(said)
    assert world.run("status", "--verbose").out.count(f"{world.base}/p") >= 21


@pytest.mark.parametrize("folder", [".", ".claude"])
def test_in_the_home_its_files_are_counted(world, monkeypatch, folder):
    skills(world.home, ["deploy"])
    monkeypatch.chdir(world.home / folder)
    for command in ("diagnose", "recover", "status"):
        said = world.run(command).out
        assert "2 files" in said and "nothing to guard" not in said


def test_help_lists_every_command_and_the_everyday_ones_first(world):
    said = world.run("--help").out
    assert said.index("Everyday commands:") < said.index("  diagnose ", said.index("Options:")) < said.index("  hook ")
    listed = {name.strip(): purpose for _, some in sections(["undo", "backup"]) for name, purpose in some}
    assert list(listed) == ["undo", "backup"] and all(listed.values())


def test_only_the_verbs_of_a_summary_go_into_the_past():
    assert as_done("Back up a.json, and start it anew.") == "Backed up a.json, and started it anew."
    assert as_done("In a.json, put back the real value of x.") == "In a.json, put back the real value of x."
    assert as_done("Mend set up.json: added a comma.") == "Mended set up.json: added a comma."


def test_progress_is_for_a_terminal_alone(world, monkeypatch):
    monkeypatch.setattr(progress.doing.__wrapped__, "__kwdefaults__", {"after": 0})
    monkeypatch.setenv("TERM", "xterm")
    skills(world.project, ["deploy"])
    assert world.run("diagnose").err == ""
    ours, theirs = pty.openpty()
    with open(theirs, "w") as terminal, open(ours, "rb", buffering=0) as screen, contextlib.redirect_stderr(terminal):
        for arguments in (["--json"], []):
            cli.run(["diagnose", *arguments])
            print("END", file=terminal, flush=True)
        shown = b""
        while shown.count(b"END") < 2:
            shown += screen.read(65536)
    with_json, without, _ = shown.split(b"END")
    assert with_json == b"" and b"Checking" in without and without.endswith(b"\x1b[2K")
