"""The scheduled archives in a folder. Other machines and people may keep files there too."""

import datetime
import re
from pathlib import Path

from healthd.archive.destination import store_of, unfinished_in

_STAMP = "%Y%m%dT%H%M%S%z"


class Rotation:
    def __init__(self, folder: Path, store_name: str) -> None:
        self._folder = folder
        self._store_name = store_name
        self._pattern = re.compile(rf"healthd-{store_name}-(\d{{8}}T\d{{6}}Z)\.tar")

    def path_for(self, moment: float) -> Path:
        stamp = datetime.datetime.fromtimestamp(moment, datetime.UTC)
        return self._folder / f"healthd-{self._store_name}-{stamp:%Y%m%dT%H%M%SZ}.tar"

    def own(self) -> list[tuple[float, Path]]:
        """Oldest first."""
        named = ((self._pattern.fullmatch(path.name), path) for path in self._folder.glob("healthd-*.tar"))
        return sorted(
            (datetime.datetime.strptime(match[1], _STAMP).timestamp(), path)
            for match, path in named
            if match and store_of(path) == self._store_name
        )

    def trim(self, newest: Path, keep: int) -> None:
        """`newest` stays, even if the clock once ran ahead."""
        older = [path for _, path in reversed(self.own()) if path != newest]
        for path in (*older[keep - 1 :], *unfinished_in(self._folder, self._store_name)):
            path.unlink(missing_ok=True)
