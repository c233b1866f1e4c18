"""What Codex keeps under a moved project's old path.

A session's folder is in its SQLite index, and in a transcript into which that index keeps byte offsets. Neither can be
rewritten safely, so the sessions stay as they are.
"""

from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.codex.places import own_folder
from healthd.layouts._left_behind import Left, Move, Stuck, cwd_in, entries_in
from healthd.layouts.runtime_files import Files
from healthd.model.wording import counted
from healthd.probes.files import modified_ns

_MOST_READ = 1000
_READ_FOR_CWD = 2**13
_ADVICE = (
    "healthd cannot move Codex's sessions safely, but they still resume: run `codex resume --all --cd .` here. "
    "A session that is resumed like that belongs to the new path from then on."
)


def left_behind(move: Move) -> Iterator[Left]:
    own = own_folder(move.home)
    newest = sorted(Files(own / "sessions", "*/*/*/rollout-*.jsonl").find())[-_MOST_READ:]
    written = [modified_ns(path) / 1e9 for path in map(Path, newest) if move.of(cwd_in(path, _READ_FOR_CWD))]
    if all(one < move.reused_at for one in written):
        yield from entries_in(move, "its trust", own / "config.toml", Format.TOML, "projects")
    # One that was written since has been found and resumed.
    if count := sum(one < min(move.at, move.reused_at) for one in written):
        yield Stuck(counted(count, "session"), _ADVICE)
