"""Does healthd warn of the configs that an agent refuses or drops, and of no others?

The examples (`tests.support.config_corpus`) are model-written, and all parse. About half have one mistake. Each is
labelled by running the real agent (`python -m tests.support.config_labels`). It is bad if the agent does not start,
ignores the file, or ignores or warns of a part of it. An old key that is merely ignored is good.

Each example is written to an empty home and project, and `healthd diagnose --json` runs there with a new store and no
network: once with its agent on the PATH, and once with none. A bad example is caught by a warning or critical finding
on the file at fault, or on the config that includes it. A false alarm is any such finding with a `config.` code on a
good example. The targets hold for the held-out part, of which only counts are shown. Misses and false alarms in the
training part are listed on standard error.

agnix is given the file under test, with its default rules. An error in that file, whatever it is about, is a catch or a
false alarm; its warnings are neither. It is a linter, and does not claim to read every kind of file here.

`CONFIGS=training,codex,tables` narrows a run to any parts (training, held_out), agents, and judges (agents, tables,
agnix). It needs `unshare` and about 1.5 GB of packages.
"""

import json
import os
import subprocess
import sys

from benchmarks.base.figure import Figure
from tests.support.config_corpus import PARTS, load_part
from tests.support.needs import pip_install
from tests.support.real_agents import PACKAGES, path_with, plain_tools, without_network
from tests.support.world import HEALTHD

_AGNIX = "0.59.3"
_JUDGES = {"agents": "with the agents installed", "tables": "with no agent", "agnix": f"by agnix {_AGNIX}"}
_LEAST_CAUGHT = {"agents": 95, "tables": 70}
_MAIN_CONFIGS = {"openclaw": "~/.openclaw/openclaw.json"}


def measure(world, quick):
    words = set(os.environ.get("CONFIGS", "").replace(",", " ").split())
    if unknown := words - {*PARTS, *PACKAGES, *_JUDGES}:
        raise SystemExit(f"CONFIGS names no part, agent or judge: {', '.join(sorted(unknown))}.")
    parts, agents, judges = ([one for one in kind if one in words] or [*kind] for kind in (PARTS, PACKAGES, _JUDGES))
    for part in parts:
        examples = [one for one in load_part(part) if one.agent in agents][:: 25 if quick else 1]
        for judge in judges:
            alarms = {one.id: _alarms(world, one, judge) for one in examples}
            if part == "training" and judge != "agnix":
                _list_errors(examples, alarms, judge)
            name = f"{part.replace('_', '-').capitalize()}, {_JUDGES[judge]}"
            has_target = part == "held_out" and len(agents) == len(PACKAGES) and not quick
            yield from _figures(name, examples, alarms, _LEAST_CAUGHT.get(judge) if has_target else None)


def _figures(name, examples, alarms, least_caught):
    bad, good = ([one for one in examples if one.is_bad == is_bad] for is_bad in (True, False))
    for agent in [None, *PACKAGES]:
        if caught := [bool(alarms[one.id]) for one in bad if agent in (None, one.agent)]:
            title = f"{name}: {agent or 'all'}, caught {sum(caught)} of {len(caught)}"
            yield Figure(title, 100 * sum(caught) / len(caught), "%", at_least=None if agent else least_caught)
    raised = [one.agent for one in good if alarms[one.id]]
    where = "".join(f", {raised.count(agent)} for {agent}" for agent in PACKAGES if agent in raised)
    yield Figure(f"{name}: false alarms{where}", len(raised), f"of {len(good)}", at_most=0 if least_caught else None)


def _list_errors(examples, alarms, judge):
    for one in examples:
        if one.is_bad and not alarms[one.id]:
            print(f"Missed ({judge}): {one.id} {one.file} {one.key}: {one.label}: {one.evidence}", file=sys.stderr)
        elif not one.is_bad and alarms[one.id]:
            print(f"False alarm ({judge}): {one.id} {one.file}: {alarms[one.id][0]}", file=sys.stderr)


def _alarms(world, example, judge):
    """The messages that count as a catch on a bad example, or as a false alarm on a good one."""
    example.lay_out(world)
    if judge == "agnix":
        program = pip_install(f"agnix=={_AGNIX}") / "agnix"
        report = _report(world, [program, "--format", "json", example.path(world)])
        return [one["message"] for one in report["diagnostics"] if one["level"] == "error"]
    report = _report(world, [HEALTHD, "diagnose", "--json"], *([example.agent] if judge == "agents" else []))
    findings = [one for one in report["findings"] if one["severity"] in ("warning", "critical")]
    if example.is_bad:
        paths = {str(example.path(world, name)) for name in (example.file, _MAIN_CONFIGS.get(example.agent))}
        return [one["message"] for one in findings if one["path"] in paths]
    return [one["message"] for one in findings if one["code"].startswith("config.")]


def _report(world, command, *agents):
    environment = {name: os.environ[name] for name in ("HOME", "HEALTHD_HOME", "HEALTHD_JOURNAL_SOCKET", "TMPDIR")}
    environment["PATH"] = f"{path_with(world, *agents)}:{plain_tools(world)}"
    done = subprocess.run([*without_network(), *command], env=environment, input=b"", capture_output=True, timeout=300)
    assert done.stdout, done.stderr.decode()
    return json.loads(done.stdout)
