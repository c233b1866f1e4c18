"""docs/guides/own-agent.md, typed into a shell."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.world import REPOSITORY, content, wait_for, write

PAGE = (REPOSITORY / "docs/guides/own-agent.md").read_text()
EXAMPLE = REPOSITORY / "examples/note_taker"
PORT = "8377"


def timeless(text):
    return re.sub(r"\d\d:\d\d on \d{4}-\d\d-\d\d", "TIME", text)


def test_the_page_shows_the_examples_settings():
    assert re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL) == [(EXAMPLE / "healthd.toml").read_text()]


def test_the_agent_keeps_answering_and_loses_no_acknowledged_write(world):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    copy = shutil.copytree(EXAMPLE, world.project / "examples/note_taker", ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(Path.is_file, copy.iterdir()):
        write(path, path.read_text().replace(PORT, str(port)))
    session = "".join(re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", session)[1:]]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    shell = world.start(["bash"], env=environment, start_new_session=True, **pipes)

    def is_up():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    def has_copies(folder, store):
        paths = [folder / name for name in ("config.yaml", "personas/researcher.md", "session.json")]
        return all(store.versions.last_good_bytes(path) == content(path) for path in paths)

    try:
        for command, expected in steps:
            shell.stdin.write(f'{command}\necho "status $?"\n')
            said = ""
            while not (line := shell.stdout.readline()).startswith("status "):
                assert line, "The shell has ended."
                said += line
            assert (command, timeless(said), line) == (command, timeless(expected), "status 0\n")
            # What a person's typing leaves time for.
            if "service" in command:
                wait_for(lambda: is_up() != command.startswith("kill"))  # noqa: B023
            if command.startswith(("healthd run", "python by_settings.py")):
                wait_for(lambda: world.json("status")["ready"])
                wait_for(lambda: has_copies(world.home / "by-settings", world.store()))
    finally:
        os.killpg(shell.pid, signal.SIGKILL)

    for script, folder in (("by_settings.py", "by-settings"), ("from_python.py", "from-python")):
        noted = [re.search(rf"{script} ([\w ]+?)(?: 2>|$)", command) for command, said in steps if "noted" in said]
        acknowledged = [found[1] for found in noted if found]
        notes = [json.loads(line)["note"] for line in content(world.home / folder / "notes.jsonl").splitlines()]
        assert len(acknowledged) >= 5
        assert notes == acknowledged == json.loads(content(world.home / folder / "session.json"))["turns"]
