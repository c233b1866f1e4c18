"""What the times in git's folder say of its latest command, for when no daemon was there to see it.

Releasing a lock sets the time of that folder, even where nothing else tells of the command.
"""

import contextlib
import os

from healthd.probes.git import Repository

# File times move in ticks of the kernel's clock.
_TICK_NS = 5_000_000
_LONGEST_CHECKOUT_NS = 2_000_000_000


class Traces:
    def __init__(self) -> None:
        self._last_writes: dict[Repository, tuple[int, int]] = {}

    def ended_after(self, repository: Repository, moment_ns: int) -> bool:
        """Whether the command ended right after that moment, or went on from there to write other files."""
        ended = _ended(repository)
        if not 0 <= ended - moment_ns < _LONGEST_CHECKOUT_NS or repository.is_locked():
            return False
        return ended - moment_ns <= _TICK_NS or ended - self._last_write(repository, ended) <= _TICK_NS

    def changed_files_alone(self, repository: Repository, moment_ns: int) -> bool:
        """Whether it also wrote nothing of git's own, which is the mark of `git restore --source`."""
        if not self.ended_after(repository, moment_ns):
            return False
        written = 0
        for path in [*repository.git_dir.glob("*"), repository.git_dir / "logs/HEAD"]:
            with contextlib.suppress(OSError):
                written = max(written, path.lstat().st_ctime_ns)
        return written < moment_ns - _TICK_NS

    def _last_write(self, repository: Repository, ended: int) -> int:
        known, latest = self._last_writes.get(repository, (0, 0))
        if known != ended:
            latest, names = 0, repository.tracked_names()
            for name in {*names, *map(os.path.dirname, names)}:
                with contextlib.suppress(OSError):
                    written = os.lstat(repository.top / name).st_mtime_ns
                    latest = max(latest, written if written <= ended else 0)
            self._last_writes = {repository: (ended, latest)}
        return latest


def _ended(repository: Repository) -> int:
    try:
        return repository.git_dir.stat().st_mtime_ns
    except OSError:
        return 0
