"""The scheduled archives in a folder. Other machines and people may keep files there too."""

import contextlib
import datetime
from pathlib import Path

from healthd.archive.destination import store_of, unfinished_in


class Rotation:
    def __init__(self, folder: Path, store_name: str) -> None:
        self._folder = folder
        self._store_name = store_name

    def path_for(self, moment: float) -> Path:
        stamp = datetime.datetime.fromtimestamp(moment, datetime.UTC)
        return self._folder / f"healthd-{self._store_name}-{stamp:%Y%m%dT%H%M%SZ}.tar"

    def own(self) -> list[tuple[float, Path]]:
        """Oldest first."""
        found = []
        for path in self._folder.glob(f"healthd-{self._store_name}-*.tar"):
            with contextlib.suppress(ValueError):
                moment = datetime.datetime.fromisoformat(path.stem.rpartition("-")[2]).timestamp()
                if path == self.path_for(moment) and store_of(path) == self._store_name:
                    found.append((moment, path))
        return sorted(found)

    def trim(self, newest: Path, keep: int) -> None:
        """`newest` stays, even if the clock once ran ahead."""
        older = [path for _, path in reversed(self.own()) if path != newest]
        for path in (*older[keep - 1 :], *unfinished_in(self._folder, self._store_name)):
            path.unlink(missing_ok=True)
