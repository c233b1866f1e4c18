import os
import shutil

from healthd.app.backup import export_on_schedule
from healthd.settings.tables import BackupSettings
from tests.support import driven
from tests.support.archives import file, made_up, records_of
from tests.support.world import codes, content, snapshot, write

HOUR = 3600


def test_it_keeps_the_newest_of_its_own_archives_and_nothing_else_is_touched(world):
    folder, start = world.base / "backups", 1_800_000_000
    folder.mkdir()
    settings = BackupSettings(folder=str(folder), every_hours=1, keep=2)
    export_on_schedule(settings, [], start, home=True)
    (first,) = folder.iterdir()
    stem = first.name.rpartition("-")[0]
    foreign = [
        write(folder / f"{stem}-20200101T000000Z.tar", "Not an archive."),
        shutil.copy(first, folder / "healthd-by-hand.tar"),
        shutil.copy(first, folder / f"{stem}-99999999T999999Z.tar"),
        shutil.copy(made_up(world), folder / "healthd-00000000-20200101T000000Z.tar"),
    ]
    write(folder / f".{stem}-0123abcd.part", "Left by a crash.")
    times = [export_on_schedule(settings, [], start + hours * HOUR, home=True) for hours in (0.5, 1, 2)]
    assert times == [start, start + HOUR, start + 2 * HOUR]
    own = [folder / f"{stem}-20270115T{hour}0000Z.tar" for hour in ("09", "10")]
    assert sorted(folder.iterdir()) == sorted(foreign + own)


def test_the_daemon_tells_of_a_missing_folder_and_writes_one_archive_across_a_restart(world):
    folder, notes = world.base / "disk", write(world.home / ".claude/CLAUDE.md", "# Notes\n")
    world.settings(f'[backup]\nfolder = "{folder}"\n')
    assert "backup.overdue" in codes(world.json("diagnose"), "info")
    daemon = driven.start(world)
    daemon.clock.run_periodic_jobs()
    assert (codes(world.json("diagnose")), folder.exists()) == (["backup.failed"], False)
    folder.mkdir()
    daemon.clock.let_pass(601)
    daemon.clock.run_periodic_jobs()
    (archive,) = folder.iterdir()
    assert str(notes) in [one["path"] for one in records_of(content(archive))]
    assert codes(world.json("diagnose")) == []
    daemon.stop()
    driven.start(world).clock.run_periodic_jobs()
    assert os.listdir(folder) == [archive.name]


def test_a_cloned_repository_cannot_schedule_an_export(world):
    write(world.project / "healthd.toml", f'[backup]\nfolder = "{world.project}"\n')
    assert "settings.ignored" in codes(world.json("diagnose"), "info")


def test_the_daemon_neither_restores_nor_misses_what_was_imported(world):
    root = str(world.project)
    write(world.project / "healthd.toml", '[[files]]\npath = "app.json"\n')
    before = snapshot(world.project)
    daemon = driven.start(world, world.home)
    records = [file("~/.claude.json", b"{}"), file("~/.codex/config.toml", b""), file(f"{root}/app.json", b"{}", root)]
    assert world.json("backup", "import", made_up(world, *records, registered=[root]))["registered"] == [root]
    daemon.clock.let_pass(driven.A_WHILE)
    daemon.clock.run_periodic_jobs()
    assert (snapshot(world.project), world.repairs(), codes(world.json("diagnose"))) == (before, [], [])
    assert list(world.home.glob(".c[lo][ad]*")) == []
