from pathlib import Path

import pytest

from healthd.layouts.commands import CommandReader
from healthd.mcp_client.transport import Launch
from healthd.servers.command_forms import forms_of, has_a_relative_path


def files(command):
    found = CommandReader(Path("/p/hooks.json"), Path("/p"), ["ROOT"]).shell(command, "a hook")
    return [(str(one.target), one.is_sure) for one in found if one.target.is_absolute()]


def test_a_script_is_found_behind_options_and_wrappers():
    starts = """bash -e, bash -euo pipefail, bash -l, sh -e +x --, bash --rcfile a/rc -O extglob, python3 -I,
    python3 -W ignore, python3 -uXutf8, node --no-warnings, node --env-file a/.env, uv run --with requests,
    uv run --no-project, uv -q run -p 3.12 python -u, poetry run python, pipenv run bash -e, timeout 10,
    timeout -k 1 5s nice -n 3 bash, env -u A B=1, bash -lc, bash -o pipefail -c, deno run"""
    for start in starts.split(","):
        assert files(f"{start.strip()} h/x.py -c y.py") == [("/p/h/x.py", True)], start


def test_what_may_not_be_needed_is_not_sure():
    for command in (
        'h/x.py "$(pwd)"',
        '"${ROOT:-$(pwd)}/h/x.py" `date`',
        "node --novel h/x.py",
        "uv run --novel h/x.py",
        "uv --directory h run x.py",
        "uv run --directory=h x.py",
        "bash -c 'make && python3 h/x.py'",
    ):
        assert files(command) == [("/p/h/x.py", False)], command


def test_what_is_not_run_as_a_script_is_left_out():
    commands = """python3 -m json.tool h/x.py, python3 -Ic h/x.py, python3 - h/x.py, node -e h/x.js, bash -s h/x.sh,
    node --import tsx h/x.js, node --require=a/b.js h/x.js, node --novel h/x.json, uv run ruff check h/x.py,
    uv run -m a h/x.py, uv run --novel h/x.txt, uv add h/x.py, env -C h ./x.sh, "$(dirname "$0")/x.sh",
    cd "$(mktemp -d)" && ./x.sh, echo "$(h/x.sh)", bash -c 'cat h/x.sh', timeout, bash -o"""
    for command in [*commands.split(","), "uv run " * 500]:
        assert files(command.strip()) == [], command


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("cd a && A=1 exec node '$DIR/s.js' 2>>log", (("node", "/d/s.js"), "/p/a")),
        ("node s.js | tee log", None),
        ("node s.js & sleep 9", None),
    ],
)
def test_the_last_command_of_a_shell_may_take_its_process(text, last):
    _, *others = forms_of(Launch(("bash", "-c", text), {"DIR": "/d"}, "/p"))
    assert [(one.command, one.cwd) for one in others] == [last] * bool(last)


def test_only_a_relative_path_leans_on_the_folder():
    for text in ("sleep 33; exec python3 /a/s.py", "cd /a && node s.js", ". /a/env; uv --directory /a run s.py"):
        assert not has_a_relative_path(["sh", "-c", text]), text
    for text in ("sleep 1; python3 s.py --fast", "serve .", "serve --config=./a.toml"):
        assert has_a_relative_path(["env", "A=1", "sh", "-c", text]), text
