import contextlib
import os
import pty
import shlex
import socket
import subprocess
import sys

import psutil
import pytest

from healthd.app.recover import RecoverOptions, recover
from healthd.app.session import Session
from healthd.model import evidence_in
from healthd.servers.orphans import Orphans, end
from tests.support import needs
from tests.support.mcp_calls import call
from tests.support.mcp_servers import entry, is_running, name, of_servers, started
from tests.support.terminal import on_a_terminal
from tests.support.world import codes, wait_for, write

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/1/task"), reason="only Linux can prove an orphan")


@pytest.fixture(autouse=True)
def _end_the_servers(world):
    yield
    for pid in started(world):
        with contextlib.suppress(psutil.Error):
            if (process := psutil.Process(pid)).environ().get("HOME", "").startswith(str(world.base)):
                process.kill()


def detach(world, server, input, output, **options):
    """Its parent, a shell, ends at once."""
    before, words = len(started(world)), shlex.join([server["command"], *server["args"]])
    script = f"exec 3<&0; {words} <&3 3<&- 2>/dev/null &"
    subprocess.run(["sh", "-c", script], stdin=input, stdout=output, check=True, **options)
    return wait_for(lambda: started(world)[before:], "the server to start")[0]


def orphan(world, server, kind="socket", **options):
    """Node gives a child sockets, and other agents give it pipes."""
    if kind == "socket":
        ours, theirs = socket.socketpair()
        with ours, theirs:
            return detach(world, server, theirs, theirs, **options)
    ends = [*os.pipe(), *os.pipe()]
    pid = detach(world, server, ends[0], ends[3], **options)
    for one in ends:
        os.close(one)
    return pid


@pytest.mark.parametrize("kind", ["socket", "pipe"])
def test_an_orphan_is_told_and_ended_only_by_its_remedys_name(world, kind):
    config = name(world.project / ".mcp.json", db=(server := entry(world, "stays", "forks")))
    world.settings('[remedies]\nend-orphans = "auto"\n')
    pid = orphan(world, server, kind)
    (finding,) = of_servers(world.json("diagnose"))
    assert finding["code"] == "server.orphaned" and f"process {pid} with" in finding["message"]
    assert "MiB of memory" in finding["message"] and "no undo" in finding["remedies"][0]["expected"]
    for arguments in ([], ["--yes"], ["--yes", "--only", config], ["--yes", "--only", "server.orphaned"]):
        assert [one["outcome"] for one in world.json("recover", *arguments)["actions"]] == ["needs_consent"]
    world.run("fallback")
    world.run("fallback", "--off")
    world.run("recover", "--remedy", "end-orphans", "--dry-run")
    assert call(world, "recover", {"remedy": "end-orphans"})["actions"][0]["outcome"] == "needs_consent"
    assert all(map(is_running, started(world)))
    assert codes(world.json("recover", "--remedy", "end-orphans", *["--yes"] * (kind == "pipe"))) == []
    assert not any(map(is_running, started(world)))


def test_a_person_is_told_that_there_is_no_undo_and_can_answer(world):
    name(world.home / ".claude.json", db=(server := entry(world, "stays", "stubborn")))
    pid = orphan(world, server)
    _, shown = on_a_terminal(world, ["n"], "recover")
    assert shown.index("no undo") < shown.index("Do it?") and is_running(pid)
    assert on_a_terminal(world, ["y"], "recover")[0] == 0 and not is_running(pid)


def test_never_forbids_it(world):
    name(world.project / ".mcp.json", db=(server := entry(world, "stays")))
    world.settings('[remedies]\nend-orphans = "never"\n')
    pid = orphan(world, server)
    assert codes(world.json("recover", "--remedy", "end-orphans")) == ["server.orphaned"] and is_running(pid)


def test_consent_is_for_the_processes_that_were_shown(world):
    name(world.project / ".mcp.json", db=(server := entry(world, "stays")))
    first = orphan(world, server)
    session = Session(world.project)
    (shown,) = recover(session, RecoverOptions(dry_run=True, remedy="end-orphans")).actions
    (left,) = next(filter(None, (evidence_in(one, Orphans) for one in session.workspace.runner.findings()))).all
    earlier = left.processes[0]._replace(started=left.processes[0].started - 1)
    end(Orphans((left._replace(processes=(earlier,)),)))
    second = orphan(world, server)
    recover(Session(world.project), RecoverOptions(remedy="end-orphans", seen=[shown.fingerprint]))
    assert is_running(first) and is_running(second)


def test_what_may_still_be_of_use_is_no_orphan(world):
    name(world.project / ".mcp.json", db=(server := entry(world, "stays")))
    # Under a live parent, even one that has closed its pipes.
    child = world.start([server["command"], *server["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    wait_for(lambda: started(world), "the server to start")
    child.stdin.close()
    child.stdout.close()
    # Detached by a launcher, with the agent still at the other end.
    ours, theirs = socket.socketpair()
    pipe, terminal = os.pipe(), pty.openpty()
    with ours, theirs:
        detach(world, server, theirs, theirs)
        detach(world, server, pipe[0], subprocess.DEVNULL)
        detach(world, server, terminal[1], terminal[1])
        # As a service manager starts it.
        detach(world, server, subprocess.DEVNULL, subprocess.DEVNULL, start_new_session=True)
        orphan(world, entry(world, "stays", "another command"))
        orphan(world, server, env={**os.environ, "HOME": str(world.base / "another home")})
        assert len(started(world)) == 7 and all(map(is_running, started(world)))
        assert of_servers(world.json("diagnose")) == []
    for one in (*pipe, *terminal):
        os.close(one)


def test_a_relative_script_in_another_project_is_another_server(world):
    script = (world.base / entry(world)["args"][1]).read_text().replace("__file__", repr(str(world.base / "serve.py")))
    server = {"command": sys.executable, "args": ["serve.py", "stays"]}
    name(world.project / ".mcp.json", db=server)
    for folder, expected in ((world.base / "other", []), (world.project, ["server.orphaned"])):
        write(folder / "serve.py", script)
        orphan(world, server, cwd=folder)
        assert [one["code"] for one in of_servers(world.json("diagnose"))] == expected


@pytest.mark.parametrize("launcher", ["stays", "is ended"])
def test_a_package_is_known_under_npx(world, launcher):
    needs.need_program("npx")
    pids = repr(str(world.base / "serve.py.pids"))
    script = (
        f"#!/usr/bin/env node\nrequire('fs').appendFileSync({pids}, process.pid + '\\n'); setInterval(() => 0, 1e5)"
    )
    package = world.project / "node_modules/@acme/files"
    write(package / "package.json", '{"name": "@acme/files", "version": "1.0.0", "bin": {"serve-files": "index.js"}}')
    write(package / "index.js", script).chmod(0o755)
    write(world.project / "package.json", '{"dependencies": {"@acme/files": "1.0.0"}}')
    (world.project / "node_modules/.bin").mkdir()
    (world.project / "node_modules/.bin/serve-files").symlink_to(package / "index.js")
    name(world.project / ".mcp.json", files=(server := {"command": "npx", "args": ["-y", "@acme/files", "my docs"]}))
    pid = orphan(world, server, env={**os.environ, "npm_config_offline": "true", "npm_config_update_notifier": "false"})
    npm = next(one for one in psutil.Process(pid).parents() if one.name().startswith("npm"))
    if launcher == "is ended":
        npm.kill()
        wait_for(lambda: not is_running(npm.pid), "npm to end")
    assert codes(world.json("diagnose")) == ["server.orphaned"]
    assert codes(world.json("recover", "--remedy", "end-orphans")) == []
    assert not is_running(pid) and not is_running(npm.pid)


@pytest.mark.parametrize("start", ["env A=1 {}", 'bash -c "{}"', 'bash -c "cd / && exec {}"'])
def test_an_orphan_is_found_behind_env_and_a_shell(world, start):
    plain = entry(world, "stays")
    command, *arguments = shlex.split(start.format(shlex.join([plain["command"], *plain["args"]])))
    name(world.project / ".mcp.json", db=(server := {"command": command, "args": arguments}))
    pid = orphan(world, server)
    (finding,) = of_servers(world.json("diagnose"))
    assert finding["code"] == "server.orphaned" and f"process {pid}," in finding["message"]
