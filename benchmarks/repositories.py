"""What healthd says and does in real repositories that nobody has damaged.

`HEALTHD_REPOSITORIES` names a folder of checkouts, such as those of `repositories.txt`.
Each is copied, so the originals stay as they are, and nothing in
one is run. A checkout whose name starts with `home-` is used as the user's home, as dotfiles are; the others are
projects beside an empty home. With a new state directory for each, `diagnose`, `recover --yes --dry-run` and `recover`
run in turn. Then daemons with no history guard fresh copies for longer than their longest wait: one for all the
projects, and one for each home.

A change is any difference in a file's size, time, mode or link, also in `.git`. A repository may really be broken, so
findings and changes have no target: each is listed, to be judged by what its agent would do. `HEALTHD_FINDINGS` names
a file that gets them all, as JSON lines.

Of the 116 checkouts of `repositories.txt`, 8 are homes. 11 have BMAD v3, 20 v4 and 18 v6; 62 have Claude Code, 33
Codex, 25 Cursor, 21 Gemini CLI, 15 Copilot CLI, 13 OpenClaw, 5 OpenCode and 3 Cline.
"""

import json
import os
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.base.figure import Figure
from healthd.model.change import OTHER_DAMAGE_PATIENCE
from tests.support.world import ORIGINAL_ENVIRONMENT, World

_HOME = "home-"
_FOLDER = ORIGINAL_ENVIRONMENT.get("HEALTHD_REPOSITORIES")
_DETAILS = ORIGINAL_ENVIRONMENT.get("HEALTHD_FINDINGS")


def measure(world, quick):
    if not _FOLDER:
        yield Figure("Repositories (set HEALTHD_REPOSITORIES to a folder of checkouts)", 0, "")
        return
    checkouts = sorted(path for path in Path(_FOLDER).iterdir() if path.is_dir())
    rows = [row for checkout in checkouts for row in _commands(checkout)]
    if not quick:
        rows += _daemon([one for one in checkouts if not one.name.startswith(_HOME)])
        rows += [row for one in checkouts if one.name.startswith(_HOME) for row in _daemon([one])]
    if _DETAILS:
        Path(_DETAILS).write_text("".join(json.dumps(row) + "\n" for row in rows))
    yield Figure("Checkouts", len(checkouts), "")
    for layout, count in sorted(Counter(row["what"] for row in rows if row["kind"] == "layout").items()):
        yield Figure(f"with {layout}", count, "")
    yield Figure("Files under guard", sum(row["count"] for row in rows if row["kind"] == "files"), "")
    alarmed = {row["checkout"] for row in rows if row["kind"] in ("critical", "warning")}
    yield Figure("Checkouts with no warning or critical finding", len(checkouts) - len(alarmed), "")
    for kind in ("critical", "warning", "planned with --yes", "changed by recover", "changed by the daemon"):
        found = Counter((row["checkout"], row["what"]) for row in rows if row["kind"] == kind)
        yield Figure(kind.capitalize(), found.total(), "")
        for (checkout, what), count in found.items():
            yield Figure(f"of them: {what} in {checkout}", count, "")


def _commands(checkout):
    with pytest.MonkeyPatch.context() as patch, World(patch, show_logs=False) as world:
        copy = _copy(checkout, world)
        where = ("-C", world.project if copy == world.home else copy)
        before, report = _files(copy), world.json("diagnose", *where)
        yield _row(checkout, "files", "", count=report["files"])
        yield from (_row(checkout, "layout", name) for name in report["layouts"])
        for one in report["findings"]:
            yield _row(checkout, one["severity"], one["code"], message=one["message"])
        for one in world.json("recover", "--yes", "--dry-run", *where)["actions"]:
            yield _row(checkout, "planned with --yes", one["remedy"], message=one["summary"], diff=one["diff"])
        assert _files(copy) == before, f"A command that only reads has changed {checkout.name}."
        world.json("recover", *where)
        yield from _changes(checkout, "changed by recover", before, _files(copy))


def _daemon(checkouts):
    with pytest.MonkeyPatch.context() as patch, World(patch, show_logs=False) as world:
        copies = {checkout: _copy(checkout, world) for checkout in checkouts}
        before = {checkout: _files(copy) for checkout, copy in copies.items()}
        daemon = world.daemon(*(copy for copy in copies.values() if copy != world.home))
        time.sleep(OTHER_DAMAGE_PATIENCE + 10)
        assert daemon.stop() == 0 and "Traceback" not in daemon.log, daemon.log
        for checkout, copy in copies.items():
            yield from _changes(checkout, "changed by the daemon", before[checkout], _files(copy))


def _copy(checkout, world):
    copy = world.home if checkout.name.startswith(_HOME) else world.project.parent / checkout.name
    shutil.copytree(checkout, copy, symlinks=True, dirs_exist_ok=True)
    # The copy's files are new to git's index, and a clone's are not.
    subprocess.run(["git", "-C", copy, "update-index", "-q", "--refresh"], capture_output=True)
    return copy


def _files(folder):
    paths = (os.path.join(parent, name) for parent, folders, names in os.walk(folder) for name in names + folders)
    statuses = {os.path.relpath(path, folder): os.lstat(path) for path in paths if _is_file_or_link(path)}
    return {name: (one.st_size, one.st_mtime_ns, one.st_mode) for name, one in statuses.items()}


def _is_file_or_link(path):
    return os.path.islink(path) or not os.path.isdir(path)


def _changes(checkout, kind, before, after):
    return [_row(checkout, kind, name) for name in sorted({*before, *after}) if before.get(name) != after.get(name)]


def _row(checkout, kind, what, **more):
    return {"checkout": checkout.name, "kind": kind, "what": what, **more}
