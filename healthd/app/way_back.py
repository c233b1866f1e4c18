"""The commands that would put back what a diff shows."""

import datetime
import math
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.app.diff import Difference
from healthd.app.file_change import FileChange
from healthd.app.times import moment_in
from healthd.probes.files import is_within


class WayBack(NamedTuple):
    """The arguments of one restore."""

    path: str
    at: str = ""
    version: int | None = None

    @property
    def command(self) -> str:
        which = f" --at {self.at}" if self.at else f" --version {self.version}" if self.version else ""
        return f"healthd restore {shlex.quote(self.path)}{which}"


def commands_to_restore(difference: Difference) -> list[str]:
    return [one.command for one in ways_back(difference)]


def ways_back(difference: Difference) -> list[WayBack]:
    """Files that were added need none, since a restore keeps them."""
    changes = [one for one in difference.changes if one.change != "added"]
    ways = []
    if changes and difference.moment is not None:
        when = _typed(difference, difference.moment)
        files = difference.timeline.at(moment_in(when)).files
        timely = [one for one in changes if one.old is None or files.get(str(one.path)) == one.old]
        places = [difference.path] if difference.path and timely else _places(timely)
        ways = [WayBack(str(place), when) for place in places]
        done = {one.path for one in timely}
        changes = [one for one in changes if one.path not in done]
    late: dict[str, list[FileChange]] = {}
    for one in changes:
        late.setdefault(str(one.scope.key), []).append(one)
    for group in late.values():
        ways += _of_first_seen(difference, group)
    return ways


def _of_first_seen(difference: Difference, changes: list[FileChange]) -> Iterator[WayBack]:
    """For files whose history begins after the time that was asked for, or for the one version that was."""
    by_place: dict[Path, list[FileChange]] = {}
    places = _places(changes)
    for one in changes:
        by_place.setdefault(next(place for place in places if is_within(one.path, place)), []).append(one)
    for place, group in by_place.items():
        versions = [one.old for one in group if one.old]
        if len(versions) > 1:
            when = _typed(difference, max(one.at for one in versions))
            files = difference.timeline.at(moment_in(when)).files
            inside = (one for one in difference.changes if one.old and is_within(one.path, place))
            if all(files.get(str(one.path)) == one.old for one in inside):
                yield WayBack(str(place), when)
                continue
        yield from (WayBack(one.path, version=one.id) for one in versions)


def _places(changes: list[FileChange]) -> list[Path]:
    """The narrowest paths that hold the changes. One for each scope."""
    groups: dict[Path, list[Path]] = {}
    for one in changes:
        top = one.scope.root if is_within(one.path, one.scope.root) else one.path.parent
        groups.setdefault(top, []).append(one.path)
    return [Path(os.path.commonpath(paths)) for paths in groups.values()]


def _typed(difference: Difference, moment: float) -> str:
    """The shortest local time at which the tree is as at `moment`."""
    tree, text = difference.timeline.at(moment), ""
    for precision, scale in (("seconds", 1), ("milliseconds", 10**3), ("microseconds", 10**6)):
        for rounded in (math.floor(moment * scale), math.floor(moment * scale) + 1):
            local = datetime.datetime.fromtimestamp(rounded / scale)
            # The hour that the end of summer time repeats needs its offset.
            text = (local.astimezone() if local.fold else local).isoformat(timespec=precision)
            read = moment_in(text)
            if read <= time.time() and difference.timeline.at(read) == tree:
                return text
    return text
