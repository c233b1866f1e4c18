import contextlib
import os
import signal
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from fallbacks.stand_ins import template
from healthd.cli.common import emit_json, say, wants_json
from healthd.errors import HealthdError
from healthd.store import State, Store
from healthd.system.waiting import wait_until

_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.002
_BETWEEN_SCENES = 0.3
"""Damage that follows other damage sooner is a burst, which the daemon waits out."""
_KEPT_VARIABLES = ("PATH", "LANG", "LC_", "PYTHON", "LD_LIBRARY_PATH", "DYLD_")
_PERSONAS = {"analyst": "Analyst", "pm": "Product Manager", "architect": "Architect", "dev": "Developer"}
_CONFIG = "bmad-agent/ide-bmad-orchestrator.cfg.md"
_STATE = ".ai/orchestrator-state.md"
_SESSION = '# Session\n\n```yaml\npersona: "pm"\ndecisions: ["one-page checkout", "no guest accounts"]\n```\n'
_NEXT = """
Each file came back byte for byte. The daemon is stopped, and the workspace is removed.

Now, in a project of your own:
  healthd diagnose    see what is guarded, and whether it is healthy
  healthd run &       guard it
  healthd history     see each repair; `healthd undo` takes one back"""


@click.command("demo")
def command() -> None:
    """Watch a throwaway workspace break and heal.

    It runs a real daemon in a temporary folder. Your own files, settings and history are not touched.

    \b
    Examples:
      healthd demo
    """
    with _signals_interrupt(), _throwaway() as demo:
        if wants_json():
            repairs = [{**asdict(scene), "path": str(scene.path)} for scene in demo.scenes()]
            emit_json({"workspace": str(demo.root), "repairs": repairs})
            return
        say(f"A daemon now guards a throwaway BMAD workspace, {demo.root}.", bold=True)
        for scene in demo.scenes():
            say(f"\n{scene.damage}: {scene.path.relative_to(demo.root)}", "red")
            say(f"  Healed in {scene.milliseconds} ms. {scene.summary}", "green")
    say(_NEXT)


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
        config = "# Agents\n"
        for name, title in _PERSONAS.items():
            self._write(f"bmad-agent/personas/{name}.md", template(f"personas/{name}.md"))
            config += f'\n## Title: {title}\n\n- Name: {title}\n- Persona: "{name}.md"\n'
        self._write(_CONFIG, config)
        self._write(_STATE, _SESSION)
        (self._folder / "home").mkdir()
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

    def scenes(self) -> Iterator[Scene]:
        yield self._scene("Delete a persona", "bmad-agent/personas/pm.md", Path.unlink)
        yield self._scene("Empty the config", _CONFIG, lambda path: os.truncate(path, 0))
        yield self._scene("Cut the session state short", _STATE, lambda path: os.truncate(path, _SESSION.find("guest")))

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


@contextlib.contextmanager
def _throwaway() -> Iterator[Demo]:
    with tempfile.TemporaryDirectory(prefix="healthd-demo-") as folder:
        demo = Demo(Path(folder).resolve())
        try:
            demo.wait_until_ready()
            yield demo
        finally:
            demo.stop()
