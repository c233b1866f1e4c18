import contextlib
import signal
from collections.abc import Iterator
from dataclasses import asdict

import click

from healthd.app.demo import throwaway
from healthd.cli.options import wants_json
from healthd.cli.output import emit_json, say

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
    with _signals_interrupt(), throwaway() as demo:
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
