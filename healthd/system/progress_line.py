"""Draws the innermost work that `progress` has heard of, and wipes the line when that ends."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from healthd.redact import printable
from healthd.system import clock

if TYPE_CHECKING:
    from rich.progress import Progress

_REDRAW_SECONDS = 0.1
_SHOW_CARET = "\x1b[?25h"


@dataclass(eq=False)
class _Task:
    label: str
    total: int | None
    due: float
    done: int = 0

    def advance(self, amount: int) -> None:
        self.done += amount


class ProgressLine:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._tasks: list[_Task] = []
        self._bar: Progress | None = None
        self._drawn: _Task | None = None
        self._hiders = 0
        self._thread = threading.Thread(target=self._keep_drawing, name="progress", daemon=True)
        # Where the system refuses a thread, the work matters more than its progress.
        with contextlib.suppress(RuntimeError):
            self._thread.start()

    @contextlib.contextmanager
    def task(self, label: str, total: int | None, after: float) -> Iterator[Callable[[int], None]]:
        task = _Task(printable(label), total, clock.now() + after)
        with self._lock:
            self._tasks.append(task)
            if not after:
                self._draw()
        try:
            yield task.advance
        finally:
            with self._lock:
                if self._drawn is task:
                    self._draw()
                    self._wipe()
                self._tasks.remove(task)

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        with self._lock:
            self._hiders += 1
            self._wipe()
        try:
            yield
        finally:
            with self._lock:
                self._hiders -= 1

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._wipe()

    def _keep_drawing(self) -> None:
        while not self._closed.wait(_REDRAW_SECONDS):
            with self._lock:
                self._draw()

    def _draw(self) -> None:
        task = next((one for one in reversed(self._tasks) if one.due <= clock.now()), None)
        if task is None or self._hiders or self._closed.is_set():
            return
        with contextlib.suppress(OSError):
            if self._bar is None or task is not self._drawn:
                self._wipe()
                self._bar, self._drawn = _bar_for(task), task
                self._bar.start()
                # rich hides the caret, which a process that is killed could not show again.
                self._bar.console.file.write(_SHOW_CARET)
            self._bar.update(self._bar.task_ids[0], completed=task.done, refresh=True)

    def _wipe(self) -> None:
        bar, self._bar, self._drawn = self._bar, None, None
        if bar:
            with contextlib.suppress(OSError):
                bar.stop()


def _bar_for(task: _Task) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    spinner = SpinnerColumn("line" if console.options.ascii_only else "dots")
    measure = (BarColumn(20), TaskProgressColumn()) if task.total else ()
    bar = Progress(
        spinner,
        TextColumn("{task.description}", markup=False),
        *measure,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task(task.label, total=task.total, completed=task.done)
    return bar
