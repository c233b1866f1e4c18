"""The real Codex and OpenClaw make databases, which are harmed and restored. Then each is asked what it has."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import time
import zlib

from benchmarks.base.figure import Figure
from healthd.app.guard import Guard
from healthd.checks.databases import check_databases
from tests.support import needs
from tests.support.databases import adding, ask, files_of, make, overwrite, run
from tests.support.real_agents import install, isolated, path_with, plain_tools, run_agent
from tests.support.world import wait_for, write

_GOAL, _JOB, _KEY = "Ship the invoices", "water-the-plants", "sk-kept-in-the-database"


def _troubles(world):
    findings = world.json("diagnose")["findings"]
    return [one["code"] for one in findings if one["check"] == "databases" and one["severity"] != "info"]


def _restored(world):
    actions = world.json("recover", "--yes")["actions"]
    return [one for one in actions if one["remedy"] == "restore-database" and one["outcome"] == "applied"]


def _yes(name, is_so):
    return Figure(name, bool(is_so), "", at_least=1)


def _checkpointed(path):
    run(path, "PRAGMA wal_checkpoint(TRUNCATE)")
    return path


@contextlib.contextmanager
def _codex(world):
    """A function that calls a method of its app server."""
    with isolated(world, "codex", ["app-server", "--enable", "goals"]) as (process, _):

        def call(method, **parameters):
            print(json.dumps({"id": 1, "method": method, "params": parameters}), file=process.stdin, flush=True)
            return next(one for one in map(json.loads, process.stdout) if one.get("id") == 1).get("result") or {}

        call("initialize", clientInfo={"name": "benchmark", "version": "1"})
        yield call
        process.communicate(timeout=60)


def _of_codex(world):
    folder = world.home / ".codex"
    thread = json.loads(run_agent(world, "codex").out.splitlines()[0])["thread_id"]
    [state], [goals] = folder.glob("state_*.sqlite"), folder.glob("goals_*.sqlite")

    def has_everything():
        with _codex(world) as call:
            threads = call("thread/list", useStateDbOnly=True, sourceKinds=["exec"], modelProviders=[]).get("data", ())
            return thread in str(threads) and _GOAL in str(call("thread/goal/get", threadId=thread))

    with _codex(world) as call:
        call("thread/goal/set", threadId=thread, objective=_GOAL, status="paused")
        alarms = _troubles(world)
    assert has_everything()
    before = files_of(state)
    alarms += _troubles(world)
    yield Figure("Codex: alarms, running and closed", len(alarms), "", at_most=0)
    yield _yes("Codex: the check changed no file", files_of(state) == before)

    overwrite(_checkpointed(state), 4096, bytes(10 * 4096))
    os.truncate(_checkpointed(goals), 5000)
    yield _yes("Codex: a zeroed and a cut database are found", _troubles(world) == ["database.corrupt"] * 2)
    yield _yes("Codex: it has its thread and goal again", _restored(world) and has_everything())

    overwrite(_checkpointed(goals), 0, b"no database at all")
    assert not has_everything()
    yield _yes("Codex: the empty one that it began is found", _troubles(world) == ["database.emptied"])
    with _codex(world):
        yield _yes("Codex: no restore while it runs", not _restored(world))
    yield _yes("Codex: it has its goal again", _restored(world) and has_everything())

    for path in folder.glob("*.sqlite*"):
        path.unlink()
    yield _yes("Codex: all deleted, it has both again", _restored(world) and has_everything() and not _troubles(world))


@contextlib.contextmanager
def _openclaw(world):
    """A function that runs one of its commands beside its gateway."""
    with isolated(world, "openclaw", ["gateway"]) as (process, _):
        inside = [
            needs.need_program("nsenter"),
            "--target",
            str(process.pid),
            "--user",
            "--net",
            "--preserve-credentials",
        ]
        environment = {"HOME": str(world.home), "PATH": f"{path_with(world)}:{plain_tools(world)}"}
        environment["TMPDIR"] = os.environ["TMPDIR"]

        def call(*words, text=""):
            command = [*inside, install("openclaw"), *words]
            return subprocess.run(command, env=environment, input=text, capture_output=True, text=True, timeout=180)

        wait_for(lambda: process.poll() is not None or call("health").returncode == 0, "the gateway", 300, every=2)
        assert process.poll() is None, process.communicate()
        yield call
        process.terminate()
        process.communicate(timeout=120)


def _of_openclaw(world):
    gateway = {"mode": "local", "port": 19556, "auth": {"mode": "token", "token": "for-the-benchmark"}}
    state = (
        write(world.home / ".openclaw/openclaw.json", json.dumps({"gateway": gateway})).parent / "state/openclaw.sqlite"
    )
    with _openclaw(world) as call:
        for done in (
            call("cron", "add", "--name", _JOB, "--every", "6h", "--system-event", "Water them."),
            call("models", "auth", "paste-api-key", "--provider", "openai", text=f"{_KEY}\n"),
        ):
            assert done.returncode == 0, done
        yield Figure("OpenClaw: alarms while it runs", len(_troubles(world)), "", at_most=0)
    secrets = [_KEY, ask(state, "SELECT private_key_pem FROM device_identities")]
    stored = b"".join(zlib.decompress(data) for (data,) in world.store().db.rows("SELECT data FROM blobs"))
    assert any(_KEY.encode() in one.read_bytes() for one in state.parents[1].rglob("*.sqlite*"))
    yield Figure("OpenClaw: keys in the store", sum(one.encode() in stored for one in secrets), "", at_most=0)

    os.truncate(_checkpointed(state), state.stat().st_size // 2)
    yield _yes("OpenClaw: a cut database is found", _troubles(world) == ["database.corrupt"])
    assert _restored(world)
    with _openclaw(world) as call:
        yield _yes("OpenClaw: it has its job again", _JOB in call("cron", "list", "--json").stdout)

    shutil.rmtree(state.parent)
    with _openclaw(world) as call:
        assert _JOB not in call("cron", "list", "--json").stdout
        yield _yes("OpenClaw: the empty one that it began is found", _troubles(world) == ["database.emptied"])
        yield _yes("OpenClaw: no restore while it runs", not _restored(world))
    yield _yes(
        "OpenClaw: its job is in the database again", _restored(world) and ask(state, "SELECT count(*) FROM cron_jobs")
    )


def _costs(world, quick):
    def milliseconds():
        scope = Guard(world.store(), None).scope
        scope.survey()
        began = time.perf_counter()
        assert check_databases.applies(scope)
        list(check_databases.run(scope))
        return 1000 * (time.perf_counter() - began)

    _troubles(world)
    yield Figure(
        "The check, with nothing changed", statistics.median(milliseconds() for _ in range(9)), "ms", at_most=3
    )
    large = make(world.home / ".codex/large_1.sqlite", 480_000)
    yield Figure(f"The first check and snapshot of {large.stat().st_size >> 20} MiB", milliseconds(), "ms")
    run(large, adding(1_000_000 if quick else 8_000_000))
    yield Figure(f"The check of {large.stat().st_size >> 20} MiB", milliseconds(), "ms", at_most=3000)


def measure(world, quick):
    yield from _of_codex(world)
    if not quick:
        yield from _of_openclaw(world)
    yield from _costs(world, quick)
