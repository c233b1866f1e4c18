"""Check the databases that have changed, and take the snapshots that are due. This is a passing child's work."""

import contextlib
import sqlite3
import time
from collections.abc import Sequence

from healthd.databases import judging
from healthd.databases.census import first_row, is_another_file, is_replaced, take_census, with_its_file
from healthd.databases.reading import Busy, Reader, Unreadable, opened_snapshot
from healthd.databases.records import Census, Job, Record

_IN_MEMORY_BYTES = 64 * 2**20
_SECONDS_FOR_ONE, _SECONDS_FOR_ALL = 2.0, 20.0


def inspect_all(jobs: Sequence[Job]) -> list[Record]:
    """A record that has no signature is of a database to try again."""
    began, records = time.monotonic(), []
    for job in jobs:
        try:
            if time.monotonic() - began > _SECONDS_FOR_ALL:
                raise Busy("other databases took all the time")
            records.append(_inspect(job))
        except (Busy, OSError, MemoryError) as error:
            why = error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)
            records.append(job.record._replace(signature=0, doubt=why or "there is not enough memory"))
        except Unreadable as error:
            records.append(job.record._replace(signature=job.signature, fault="", doubt=str(error)))
    return records


def _inspect(job: Job) -> Record:
    record = job.record._replace(signature=job.signature, doubt="")
    reader = Reader(job.real, max(job.most_bytes, _IN_MEMORY_BYTES), _SECONDS_FOR_ONE, may_spill=job.may_spill)

    def judge(connection: sqlite3.Connection) -> Record:
        fault = judging.fault_in_file(reader)
        if (fault and not reader.has_log) or not judging.is_sound(connection):
            return record._replace(fault=fault or judging.FAILS)
        census = with_its_file(_census(job, connection), job.real, connection, reader.schema)
        misfiled = "".join(map(str, first_row(connection, job.misfiled)[:1]))
        compared = _compared(job, record._replace(fault=fault, misfiled=misfiled), census)
        is_new = compared.copied != job.signature and job.is_copied
        # With a fault in the main file alone, the log has made it whole: a restore then loses nothing.
        has_doubled = census.rows > 2 * record.copied_rows and not record.left_out
        if is_new and (job.is_due or has_doubled or fault or bool(compared.full) != bool(record.full)):
            from healthd.databases.snapshots import take_snapshot

            return take_snapshot(job, compared, reader, connection)
        return compared

    try:
        return reader.read(judge)
    except sqlite3.Error as error:
        return record._replace(fault=judging.fault_behind(error, reader))


def _census(job: Job, connection: sqlite3.Connection) -> Census:
    return take_census(connection, job.birth, [pattern for pattern, _ in job.secrets])


def _compared(job: Job, record: Record, now: Census) -> Record:
    seen, full = record.seen or _of_snapshot(job), record.full
    if full is None and seen and is_replaced(seen, now):
        full = seen
    elif full and seen and is_another_file(seen, now) and not is_replaced(full, now):
        # Someone has put the old one back.
        full = None
    return record._replace(seen=now, full=full)


def _of_snapshot(job: Job) -> Census | None:
    """Where the database was restored from one, or its history was imported."""
    if not job.baseline:
        return None
    from healthd.databases.snapshots import read_snapshot

    data = read_snapshot(job, job.baseline)
    with contextlib.suppress(sqlite3.Error), contextlib.closing(opened_snapshot(data)) as connection:
        return _census(job, connection)
    return None
