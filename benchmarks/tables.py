"""Do the agents themselves bear out each rule in healthd's tables of keys?

Right and wrong configs are derived from every rule, and given to the real programs from npm, in a network namespace
with no route out. Each disagreement is printed: after a new release, correct the tables until there is none.

Right ones are merged into a few files. Wrong ones are too, where the agent names every fault, and are otherwise given
one at a time, which also shows whether it stops, drops the file or goes on. Of a silent fault that leaves no trace,
this shows only that the agent starts. It needs `unshare`, about 1.5 GB of packages and an hour. `--quick` takes
every twentieth config. The small tables of other agents are put to them in their own benchmarks.
"""

import contextlib
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import tomlkit

import healthd.agents
from benchmarks.base.figure import Figure
from healthd.agents.codex import _rules as rules
from healthd.key_tables import complaints_about
from healthd.model.complaint import Effect
from tests.support import needs
from tests.support.rule_examples import ACCEPTED, REFUSED
from tests.support.table_examples import examples_of
from tests.support.world import write

_PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
    "openclaw": "openclaw@2026.9.6",
}
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_API_KEY": "stub",
}
_GOES_ON = (Effect.DROPS_KEY, Effect.WARNS, Effect.RETIRED)


class Answer(NamedTuple):
    effect: Effect | None
    """DROPS_KEY stands for any complaint after which it goes on."""
    said: str = ""


class Agent:
    def __init__(self, world, name):
        self._program = needs.npm_install(_PACKAGES[name]) / ".bin" / name
        self._base = world.base / name
        self.home, self.project = self._base / "run/home", self._base / "run/project"
        (self._base / "path").mkdir(parents=True)
        (self._base / "path/node").symlink_to(needs.npm_install("node@24.16.0") / "node/bin/node")
        (self._base / "path/git").symlink_to(needs.need_program("git"))

    @contextlib.contextmanager
    def start(self, arguments, files):
        """With a new home and project. `files` are named from the home, and are JSON unless given as bytes."""
        shutil.rmtree(self._base / "run", ignore_errors=True)
        self.project.mkdir(parents=True)
        self.home.mkdir()
        for name, content in files.items():
            write(self.home / name, content if isinstance(content, bytes) else json.dumps(content).encode())
        places = {"HOME": self.home, "PATH": self._base / "path", "TMPDIR": self._base}
        process = subprocess.Popen(
            [needs.need_program("unshare"), "--map-root-user", "--net", self._program, *arguments.split()],
            env=_VARIABLES | {name: str(path) for name, path in places.items()},
            cwd=self.project,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        with process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, arguments, files, given=""):
        with self.start(arguments, files) as process:
            said = process.communicate(given, 180)[0]
        return process.returncode, said


def _claude_doctor(claude, file, document):
    return "\n".join(re.findall(r"^- /.*", claude.run("doctor", {file: document})[1], re.MULTILINE))


def _claude_settings(claude, document):
    # In the project, since the `env` of a user's settings reaches the programs that its doctor runs.
    if not (said := _claude_doctor(claude, "../project/.claude/settings.json", document)):
        return Answer(None)
    question = json.dumps({"type": "control_request", "request_id": "1", "request": {"subtype": "get_settings"}})
    options = "-p --bare --strict-mcp-config --input-format stream-json --output-format stream-json --verbose"
    marked = {"zzKept": 1, **document} if isinstance(document, dict) else document
    reply = claude.run(options, {".claude/settings.json": marked}, question + "\n")[1]
    return Answer(Effect.DROPS_KEY if '"zzKept":1' in reply else Effect.DROPS_FILE, said)


def _claude_servers(claude, document):
    said = _claude_doctor(claude, "../project/.mcp.json", document)
    return Answer(
        Effect.DROPS_KEY if "Skipped" in said or (said and document == {}) else Effect.DROPS_FILE if said else None,
        said,
    )


def _claude_main(claude, document):
    here = json.dumps(document).replace('"projects": {"zz"', f'"projects": {{{json.dumps(str(claude.project))}')
    said = _claude_doctor(claude, ".claude.json", here.encode())
    return Answer(Effect.DROPS_KEY if said else None, said)


def _claude_plugins(claude, document):
    if isinstance(document, dict) and isinstance(plugins := document.get("plugins"), dict):
        kept = {"kept@m": [{"scope": "user", "installPath": "/kept"}]}
        document = document | {"plugins": {f"{name}@m": one for name, one in plugins.items()} | kept}
    elif not complaints_about(_table("claude", "installed_plugins"), document):
        return Answer(None)
    said = claude.run("plugin list --json", {".claude/plugins/installed_plugins.json": document})[1]
    return Answer(None if "kept@m" in said else Effect.DROPS_FILE)


def _claude_marketplaces(claude, document):
    status, said = claude.run("plugin marketplace list", {".claude/plugins/known_marketplaces.json": document})
    return Answer(Effect.DROPS_FILE if status else None, said)


def _codex_config(codex, document):
    text = tomlkit.dumps(document).replace('default_permissions = "Zq"', 'default_permissions = ":workspace"')
    files = {".codex/config.toml": text.encode(), ".codex/Zq": "instructions"}
    status, said = codex.run("features list", files)
    return Answer(Effect.STOPS if status else None, said if status else "")


def _codex_hooks(codex, document):
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tables", "version": "1"}}}
    messages = [hello, {"method": "initialized"}, {"id": 2, "method": "hooks/list", "params": {}}]
    with codex.start("app-server --disable plugins", {".codex/hooks.json": document}) as server:
        server.stdin.write("".join(json.dumps(one) + "\n" for one in messages))
        server.stdin.flush()
        said = next(line for line in server.stdout if line.startswith('{"id":2'))
    if "failed to parse" in said:
        return Answer(Effect.DROPS_FILE, said)
    is_lost = '"command": ' in json.dumps(document) and '"hooks":[]' in said and '"warnings":[]' in said
    return Answer(Effect.DROPS_KEY if is_lost else None, said)


def _gemini_turn(gemini, files):
    reply = {"candidates": [{"content": {"role": "model", "parts": [{"text": "Finished."}]}, "finishReason": "STOP"}]}
    script = {"replies": {"method": "generateContentStream", "response": [reply]}, "../project/Zq q/file": b""}
    return gemini.run(f"-p go --skip-trust -m gemini-2.5-flash --fake-responses {gemini.home}/replies", script | files)[
        1
    ]


def _gemini_settings(gemini, document):
    files = {".gemini/settings.json": document}
    # Right values may ask for a sandbox or a sign-in, which a turn here cannot have.
    if not complaints_about(_table("gemini", "settings"), document):
        said = gemini.run("--version", files)[1]
    elif "Finished." not in (said := _gemini_turn(gemini, files)):
        return Answer(Effect.STOPS, said)
    return Answer(Effect.DROPS_KEY if re.search("Invalid (configuration|hook)|Discarding", said) else None, said)


def _gemini_trust(gemini, document):
    status, said = gemini.run("--version", {".gemini/trustedFolders.json": document})
    return Answer(Effect.STOPS if status else None, said)


def _gemini_files(name, form, refusal):
    """For a kind of which one run reads any number."""

    def ask(gemini, documents):
        files = {name.format(number): form(one, number).encode() for number, one in enumerate(documents)}
        said = _gemini_turn(gemini, files)
        return [Answer(Effect.DROPS_FILE if refusal.format(n) in said else None) for n in range(len(documents))]

    return ask


def _openclaw_config(openclaw, document):
    files = {".openclaw/openclaw.json": _with_what_openclaw_needs(document)}
    status, said = openclaw.run("config validate --json", files)
    if status and not complaints_about(_table("openclaw", "config"), document):
        # Its check also refuses what the gateway migrates, which it does only if all is then valid.
        with openclaw.start("gateway run --allow-unconfigured", files) as gateway:
            status = not _rewrites(gateway, openclaw.home / ".openclaw/openclaw.json")
    return Answer(Effect.STOPS if status else None, said)


def _rewrites(process, file):
    before = file.read_bytes()
    for _ in range(120):
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=0.5)
        if file.read_bytes() != before or process.returncode is not None:
            break
    return file.read_bytes() != before


# Text that must mean something to it, by the end of its key, and keys that depend on what is installed.
_MEANINGFUL = {
    ".agentId": "main",
    ".provider": "default",
    "oken.id": "ZQ",
    "heartbeat.target": "last",
    "binds.0": "/srv:/srv",
    "modelPolicy.allow.0": "a/b",
    "search.provider": "ollama",
    "slots.memory": "none",
}
_NEEDED = {
    ".models.providers.zz": {"baseUrl": "http://127.0.0.1:1", "models": []},
    ".browser.profiles.zz": {"cdpPort": 1},
}


def _with_what_openclaw_needs(value, key=""):
    if isinstance(value, list):
        return [_with_what_openclaw_needs(item, f"{key}.{index}") for index, item in enumerate(value)]
    if not isinstance(value, dict):
        endings = sorted((one for one in _MEANINGFUL if key.endswith(one)), key=len)
        return _MEANINGFUL[endings[-1]] if value == "Zq" and endings else value
    if value.get("id") == "Zq" and "source" in value:
        value = value | {"id": "/zq" if value["source"] == "file" else "ZQ"}
    return _NEEDED.get(key, {}) | {name: _with_what_openclaw_needs(one, f"{key}.{name}") for name, one in value.items()}


# How to ask, and how many faults it names in one answer.
_ASKED = {
    ("claude", "settings"): (_claude_settings, 1),
    ("claude", "servers"): (_claude_servers, 1),
    ("claude", "main"): (_claude_main, 1),
    ("claude", "installed_plugins"): (_claude_plugins, 1),
    ("claude", "known_marketplaces"): (_claude_marketplaces, 1),
    ("codex", "config"): (_codex_config, 1),
    ("codex", "hooks"): (_codex_hooks, 1),
    ("gemini", "settings"): (_gemini_settings, 5),
    ("gemini", "trusted_folders"): (_gemini_trust, 1),
    ("openclaw", "config"): (_openclaw_config, 120),
}
_ASKED_AT_ONCE = {
    ("gemini", "subagent"): _gemini_files(
        ".gemini/agents/{}.md",
        lambda one, _: f"---\n{json.dumps(one)}\n---\nDo it.\n".replace(
            'card_url": "Zq', 'card_url": "http://127.0.0.1:1'
        ),
        "agents/{}.md:",
    ),
    ("gemini", "policy"): _gemini_files(
        ".gemini/policies/{}.toml",
        lambda one, _: tomlkit.dumps(one).replace('toolName = "Zq"', 'toolName = "run_shell_command"'),
        "error in {}.toml:",
    ),
    ("gemini", "extension"): _gemini_files(
        ".gemini/extensions/{}/gemini-extension.json",
        lambda one, number: json.dumps(one).replace("a-b", f"a-{number}"),
        "extensions/{}:",
    ),
}
_IN_TOML = {("codex", "config"), ("gemini", "policy")}


def _table(agent, kind):
    return Path(healthd.agents.__file__).parent / agent / f"{kind}.toml"


def _merged(ours, theirs):
    """Raises ValueError where they give one key different values."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours and theirs:
        return ours | {name: _merged(ours[name], one) if name in ours else one for name, one in theirs.items()}
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs) == 1:
        return [_merged(ours[0], theirs[0])]
    if repr(ours) != repr(theirs):
        raise ValueError
    return ours


def _batches(table, examples, size):
    """Pairs of a config and the examples that it holds, each still with just its own complaint."""
    batches = []
    for example in examples:
        for index, (document, members) in enumerate(batches):
            if len(members) >= size:
                continue
            try:
                merged = _merged(document, example.document)
            except ValueError:
                continue
            expected = {one.complaint.key for one in (*members, example) if one.complaint}
            if {one.key for one in complaints_about(table, merged)} == expected:
                batches[index] = (merged, [*members, example])
                break
        else:
            batches.append((example.document, [example]))
    return batches


def _is_named(key, said):
    dotted = ".".join(map(str, key)).replace("agents.list.0", "agents.entries.agent")
    parent, _, name = dotted.rpartition(".")
    said = re.sub(r"\[(\d+)\]", r".\1", said)
    if re.search(rf"""(: "|in: ){re.escape(dotted)}["\n]""", said):
        return True
    return bool(
        re.search(rf"""{re.escape(parent) or "<root>"}["\n][^}}]*?(key|propert).*['"]{re.escape(name)}\b""", said)
    )


def _answers(table, ask, examples, size):
    """What a batch does not settle is asked again, in smaller batches if it settled nothing."""
    for document, members in _batches(table, examples, size):
        answer = ask(document)
        if len(members) == 1:
            yield members[0], answer
            continue
        settled = [one for one in members if _is_settled(one, members, answer)]
        yield from ((one, answer) for one in settled)
        rest = [one for one in members if one not in settled]
        yield from _answers(table, ask, rest, len(rest) if settled else len(rest) // 2)


def _is_settled(example, members, answer):
    if not example.complaint or not _agrees(example, answer):
        return _agrees(example, answer)
    # Of a value that may have several forms it names only the top, which is enough if no other fault lies below.
    key, others = example.complaint.key, [one.complaint.key for one in members if one is not example]
    tops = [key[:end] for end in range(1, len(key) + 1) if all(other[:end] != key[:end] for other in others)]
    return any(_is_named(top, answer.said) for top in tops)


def _agrees(example, answer):
    if not (complaint := example.complaint):
        return answer.effect is None
    if complaint.effect in _GOES_ON:
        return answer.effect is Effect.DROPS_KEY or (answer.effect is None and complaint.is_silent)
    return answer.effect is complaint.effect


def _judged(agent, name, kind, step):
    table = _table(name, kind)
    examples = [one for one in examples_of(table) if one.complaint or None not in one.key][::step]
    if (name, kind) in _IN_TOML:
        examples = [
            one for one in examples if isinstance(one.document, dict) and "null" not in json.dumps(one.document)
        ]
    if at_once := _ASKED_AT_ONCE.get((name, kind)):
        return zip(examples, at_once(agent, [one.document for one in examples]), strict=True)
    ask, size = _ASKED[name, kind]
    right, wrong = [one for one in examples if not one.complaint], [one for one in examples if one.complaint]
    # An agent names only the first few faults in each part, so neighbours are kept apart.
    random.Random(0).shuffle(wrong)
    # OpenClaw looks at channels only once all else is right.
    wrong.sort(key=lambda one: one.key[0] == "channels")
    return itertools.chain(
        _answers(table, lambda document: ask(agent, document), right, len(right)),
        _answers(table, lambda document: ask(agent, document), wrong, size),
    )


def _rules(codex):
    for text in (*ACCEPTED, *REFUSED):
        status, said = codex.run(f"execpolicy check --rules {codex.home}/a.rules true", {"a.rules": text.encode()})
        if bool(status) != bool(rules.complaints_about(text)):
            print(f"codex rules: {text!r}: {said[-200:]}")
            yield text


def measure(world, quick):
    agents = {name: Agent(world, name) for name in _PACKAGES}
    folder = Path(healthd.agents.__file__).parent
    for table in sorted(table for name in _PACKAGES for table in (folder / name).glob("*.toml")):
        name, kind = table.parent.name, table.stem
        judged = list(_judged(agents[name], name, kind, 20 if quick else 1))
        differing = [(example, answer) for example, answer in judged if not _agrees(example, answer)]
        for example, answer in differing:
            ours = example.complaint.effect if example.complaint else None
            print(f"{name} {kind}: {json.dumps(example.document)}: {ours}, but {answer.effect}: {answer.said[-200:]!r}")
        yield Figure(f"{name} {kind}: disagreements in {len(judged)} configs", len(differing), "configs", at_most=0)
    count = len(list(_rules(agents["codex"])))
    yield Figure(f"codex rules: disagreements in {len(ACCEPTED) + len(REFUSED)} files", count, "files", at_most=0)
