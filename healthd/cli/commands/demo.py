import contextlib
import os
import shutil
import signal
import site
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from fallbacks.stand_ins import template
from healthd.cli.common import emit_json, say, wants_json
from healthd.daemon.repairer import BURST_QUIET_SECONDS
from healthd.errors import HealthdError
from healthd.model.wording import as_done
from healthd.store import State, Store
from healthd.system.waiting import wait_until

_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.002
_CRITICAL = 2
"""The highest exit status that tells of the project, and not of a failure."""
_BETWEEN_SCENES = 0.3
"""Damage that follows other damage sooner is a burst, which the daemon waits out."""
_KEPT_VARIABLES = ("PATH", "LANG", "LC_", "PYTHON", "LD_LIBRARY_PATH", "DYLD_")
_PERSONAS = {"analyst": "Analyst", "pm": "Product Manager", "architect": "Architect", "dev": "Developer"}
_CONFIG = "bmad-agent/ide-bmad-orchestrator.cfg.md"
_NEXT = """
Each file came back byte for byte. The daemon is stopped, and the project is removed.

To guard your own agents and projects, run `healthd setup`. It shows its plan first."""


@click.command("demo")
def command() -> None:
    """Watch a throwaway project break and heal.

    An agent's folder is deleted and brought back, its settings are cut short, and BMAD loses a persona and its config.
    It runs a real daemon and real commands in a temporary folder. Your own files, settings and history are not touched.

    \b
    Examples:
      healthd demo
    """
    with _signals_interrupt(), _throwaway() as demo:
        if wants_json():
            restores, repairs = [demo.lose_the_folder(lambda *_: None)], list(demo.repairs())
            emit_json({"workspace": str(demo.root), "repairs": _as_json(repairs), "restores": _as_json(restores)})
            return
        sample = demo.sample
        say(f"A daemon now guards a throwaway project, {demo.root}.", bold=True)
        say(f"It has BMAD, and a {sample['folder']} folder with {sample['holds']} for {sample['agent']}.")
        say(
            "\nA folder is deleted by accident. You might have meant it, so healthd warns, and waits for you.",
            bold=True,
        )
        demo.lose_the_folder(_show_command)
        say("\nDamage that nobody can have meant is repaired at once, by the daemon.", bold=True)
        for scene in demo.repairs():
            say(f"\n{scene.damage}: {scene.path.relative_to(demo.root)}", "red")
            say(f"  Healed in {scene.milliseconds} ms. {as_done(scene.summary)}", "green")
    say(_NEXT)


def _show_command(line: str, output: str) -> None:
    say(f"\n$ {line}", "cyan")
    for printed in filter(None, output.splitlines()):
        say(f"  {printed}")


def _as_json(scenes: "list[Scene]") -> list[dict[str, object]]:
    return [{**asdict(scene), "path": str(scene.path)} for scene in scenes]


@contextlib.contextmanager
def _signals_interrupt() -> Iterator[None]:
    """So that a closed terminal or a `kill` leaves no daemon and no folder behind."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@dataclass(frozen=True)
class Scene:
    damage: str
    path: Path
    remedy: str
    summary: str
    milliseconds: int
    """From the damage until the file had its earlier bytes again."""


class Demo:
    """A throwaway workspace under a real daemon, with a home and a store of its own."""

    def __init__(self, folder: Path) -> None:
        self.root = folder / "shop"
        self._folder = folder
        self._store = Store(folder / "state")
        self.sample = tomllib.loads(template("demo.toml"))
        for name, text in self.sample["files"].items():
            self._write(name, text)
        config = "# Agents\n"
        for name, title in _PERSONAS.items():
            self._write(f"bmad-agent/personas/{name}.md", template(f"personas/{name}.md"))
            config += f'\n## Title: {title}\n\n- Name: {title}\n- Persona: "{name}.md"\n'
        self._write(_CONFIG, config)
        # An agent that is really installed stays out of it.
        self._write("../home/.config/healthd/healthd.toml", "[checks.asking]\nenabled = false\n")
        with (self._folder / "daemon.log").open("wb") as log:
            self._daemon = subprocess.Popen(
                [sys.executable, "-m", "healthd", "run", "--no-home", str(self.root)],
                cwd=self.root,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self) -> None:
        self._wait(lambda: bool((self._store.status_files.daemon() or {}).get("ready")), "start")

    def lose_the_folder(self, show: Callable[[str, str], None]) -> Scene:
        """`show` gets each command, with what it printed."""
        name = self.sample["folder"]
        files = {self.root / file: text.encode() for file, text in self.sample["files"].items()}
        time.sleep(_BETWEEN_SCENES)
        began = time.monotonic()
        shutil.rmtree(self.root / name)
        show(f"rm -r {name}", "")
        for arguments in (["diagnose"], ["restore", name]):
            show(" ".join(["healthd", *arguments]), self._run(arguments))
        self._wait(lambda: all(path.exists() and path.read_bytes() == files[path] for path in files), f"restore {name}")
        milliseconds = round((time.monotonic() - began) * 1000)
        entry = self._store.journal.of(self.root / self.sample["settings"])[0]
        show("healthd diagnose", self._run(["diagnose"]))
        return Scene("Delete the agent's folder", self.root / name, entry.remedy, entry.summary, milliseconds)

    def repairs(self) -> Iterator[Scene]:
        # The folder's files were a burst.
        time.sleep(BURST_QUIET_SECONDS)
        yield self._scene(f"Cut {self.sample['agent']}'s settings short", self.sample["settings"], _cut_short)
        yield self._scene("Delete a BMAD persona", "bmad-agent/personas/pm.md", Path.unlink)
        yield self._scene("Empty BMAD's config", _CONFIG, lambda path: os.truncate(path, 0))

    def stop(self) -> None:
        self._daemon.terminate()
        try:
            self._daemon.wait(10)
        except subprocess.TimeoutExpired:
            self._daemon.kill()
            self._daemon.wait()
        self._store.db.close()

    def _scene(self, damage: str, name: str, harm: Callable[[Path], None]) -> Scene:
        path, journal = self.root / name, self._store.journal
        whole = path.read_bytes()
        time.sleep(_BETWEEN_SCENES)
        began = time.monotonic()
        harm(path)
        self._wait(lambda: path.exists() and path.read_bytes() == whole, f"repair {name}")
        milliseconds = round((time.monotonic() - began) * 1000)
        self._wait(lambda: any(entry.state is State.APPLIED for entry in journal.of(path)), "record its repair")
        entry = journal.of(path)[0]
        return Scene(damage, path, entry.remedy, entry.summary, milliseconds)

    def _run(self, arguments: list[str]) -> str:
        done = subprocess.run(
            [sys.executable, "-m", "healthd", *arguments],
            cwd=self.root,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode > _CRITICAL:
            raise HealthdError("demo_failed", f"The demo's `healthd {arguments[0]}` failed. {done.stderr.strip()}")
        return done.stdout

    def _wait(self, condition: Callable[[], bool], what: str) -> None:
        def is_over() -> bool:
            return condition() or self._daemon.poll() is not None

        if not (wait_until(is_over, _PATIENCE_SECONDS, _POLL_SECONDS) and condition()):
            said = (self._folder / "daemon.log").read_text(errors="replace").strip().rpartition("\n")[2]
            raise HealthdError("demo_failed", f"The demo's daemon did not {what}. {said}".strip())

    def _write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def _environment(self) -> dict[str, str]:
        """Nothing that leads to the user's settings, desktop or service manager."""
        return {
            **{name: value for name, value in os.environ.items() if name.startswith(_KEPT_VARIABLES)},
            "HOME": str(self._folder / "home"),
            "HEALTHD_HOME": str(self._store.home),
            # healthd may be installed under the real home.
            "PYTHONUSERBASE": site.getuserbase(),
        }


def _cut_short(path: Path) -> None:
    """In the middle of a string, as a crash during a write leaves it."""
    os.truncate(path, path.read_bytes().rindex(b'"') - 3)


@contextlib.contextmanager
def _throwaway() -> Iterator[Demo]:
    with tempfile.TemporaryDirectory(prefix="healthd-demo-") as folder:
        demo = Demo(Path(folder).resolve())
        try:
            demo.wait_until_ready()
            yield demo
        finally:
            demo.stop()
