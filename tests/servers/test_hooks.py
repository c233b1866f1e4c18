import json
import os
import subprocess

from tests.support import needs
from tests.support.world import codes, write

UNCLOSED = "if true; then\n  echo hello\n"


def hooks(folder, *commands):
    handlers = [{"type": "command", "command": command} for command in commands]
    return write(folder / ".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": handlers}]}}))


def judged(world, cases):
    """Each case is a file's name, its text and the command, with {} for the file."""
    needs.need_program("node")
    for file, text, _ in cases:
        write(world.project / "hooks" / file, text).chmod(0o755)
    hooks(world.project, *(command.replace("{}", f"hooks/{file}") for file, _, command in cases))
    findings = world.json("diagnose")["findings"]
    return {os.path.basename(one["path"]): one for one in findings if one["severity"] != "info"}


def test_broken_scripts_are_found_however_they_are_named(world):
    cases = [
        ("a.sh", f"#!/bin/bash\n{UNCLOSED}", '"$CLAUDE_PROJECT_DIR"/{}'),
        ("b.sh", "echo 'open\n", "sh {} || true"),
        ("c", "#!/usr/bin/env python3\nx = 1\nprint(f'{x}'\n", "./{}"),
        ("d.py", "def f()\n    pass\n", 'cd "$CLAUDE_PROJECT_DIR" && uv run python {}'),
        ("e.js", "import fs from 'fs';\nconst = 1;\n", "node {}"),
        ("f.cjs", "import fs from 'fs';\n", "node {}"),
        ("g.sh", "#!/usr/bin/env bash\r\necho hello\r\n", "./{}"),
        ("h.sh", "#!/nowhere/bash\necho hello\n", "./{}"),
        ("i.py", "import sys\n", "./{}"),
        ("j.sh", "if true; then\r\n  :\r\nfi\r\n", "if [ -f {} ]; then bash {}; fi"),
        ("k.py", "x = (\n", 'python3 "$(git rev-parse --show-toplevel)/{}"'),
        ("l.sh", f"if false; then\nexit 0\nfi\n{UNCLOSED}", "bash {}"),
    ]
    found = judged(world, cases)
    assert {file: one["code"] for file, one in found.items()} == {file: "hook.broken" for file, _, _ in cases}
    assert (found["c"]["line"], found["e.js"]["line"]) == (3, 2) and "CRLF" in found["j.sh"]["advice"]


def test_sound_scripts_raise_no_alarm(world):
    cases = [
        ("a.sh", "#!/bin/sh\nlist=(a b)\n[[ -n <(ls) ]] && cat <<< $list\n", "./{}"),
        ("b.sh", "shopt -s extglob\ncase $1 in @(a|b)) ;; esac\n", "bash {}"),
        ("c.sh", "#!/bin/sh\necho hello\nexit 0\nthis ( is data\n", "./{}"),
        ("d.js", "import fs from 'fs';\nawait fs.promises.stat('.');\n", "node {}"),
        ("e.js", "\ufeff#!/usr/bin/env node\r\nif (!require('fs')) return;\r\n", "node {}"),
        ("f.ts", "const a: number = 1;\n", "node {}"),
        ("é g.py", "\ufeffimport re\r\nre.compile('\\d')\r\n", "python3 '{}'"),
        ("h.py", "#!/usr/bin/env python3\r\nprint()\r\n", "python3 {}"),
        ("i.js", "const a = <b/>;\n", "bun {} || true"),
        ("j", b"\x7fELF\0(", "./{}"),
        ("k.sh", "echo hello\n", "./{}"),
        ("l.sh", UNCLOSED, "cd $ELSEWHERE && bash {}"),
        ("m.sh", UNCLOSED, "echo {}"),
    ]
    assert judged(world, cases) == {}


def test_newer_syntax_and_a_program_off_the_path_are_never_warnings(world):
    lines = ["type A = int", "def f[T](x): pass", 'f"{d["k"]}"', 'x = f"{\n1}"', 't"{x}"', "lazy import os"]
    lines += ["try: pass\nexcept A, B: pass"]
    cases = [(f"{number}.py", f"{line}\n", "python3 {}") for number, line in enumerate(lines)]
    cases += [("a.mjs", "{\nusing file = open();\n}\n", "node {}"), ("b", "#!/usr/bin/env no-such-shell\n", "./{}")]
    found = judged(world, cases)
    assert {one["severity"] for one in found.values()} == {"unknown"} and "no-such-shell" in found["b"]["message"]


def test_an_inline_command_is_checked_and_masked(world):
    hooks(world.home, "jq -r '.a' | { read f; [[ $f == *.ts ]] && echo \"$f\"; }", "powershell -c if (a) {b}")
    assert codes(world.json("diagnose")) == []
    settings = hooks(world.home, "API_TOKEN=abc123456789xyz notify 'done")
    (finding,) = (one for one in world.json("diagnose")["findings"] if one["severity"] == "warning")
    assert finding["code"] == "hook.broken" and finding["path"] == str(settings) and "abc123" not in finding["message"]


def test_nothing_of_the_workspace_is_run(world, monkeypatch):
    ran = world.base / "ran"
    shell, python, node = (
        f"#!/bin/sh\n: > {ran}\n",
        f"open('{ran}', 'w')\n",
        f"require('fs').writeFileSync('{ran}', '')\n",
    )
    for program in ("bash", "sh", "zsh", "node", "python3", "python3.15"):
        write(world.project / "bin" / program, shell).chmod(0o755)
    for file in ("sitecustomize.py", "usercustomize.py", "warnings.py"):
        write(world.project / file, python)
    for variable, value in {
        "PATH": f"{world.project}/bin:bin:{os.environ['PATH']}",
        "BASH_ENV": write(world.project / "env.sh", shell),
        "ENV": world.project / "env.sh",
        "PYTHONPATH": world.project,
        "NODE_OPTIONS": f'--require "{write(world.project / "first.js", node)}"',
    }.items():
        monkeypatch.setenv(variable, str(value))
    hooks(world.home, f"echo $(: > {ran})")
    cases = [
        ("a.sh", f"#!/bin/sh\nset +n\n{shell}x=$(: > {ran})\n{UNCLOSED}", "./bin/sh {}"),
        ("b.py", python + "lazy import os\n", "bin/python3 {}"),
        ("c.js", node, "node {}"),
    ]
    assert judged(world, cases)["a.sh"]["code"] == "hook.broken" and not ran.exists()


def test_a_file_from_elsewhere_is_not_quoted(world):
    write(world.base / "private.js", "the secret\n")
    hooks(world.project, f"node {world.base}/private.js")
    assert "secret" not in world.run("diagnose").out


def test_a_repeated_diagnose_starts_no_process_until_the_text_changes(world, monkeypatch):
    cases = [("a.sh", UNCLOSED, "bash {}"), ("b.py", "print()\n", "python3 {}"), ("c.js", "1\n", "node '{}'")]
    assert list(judged(world, cases)) == ["a.sh"]
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert list(judged(world, cases)) == ["a.sh"]
    write(world.project / "hooks/a.sh", f"{UNCLOSED}fi\n")
    assert codes(world.json("diagnose")) == []
