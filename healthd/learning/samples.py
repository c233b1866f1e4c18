"""Short series of measurements, for forecasts and plots: dense for the last minutes, sparse for the last weeks."""

import os
import time
from pathlib import Path

from healthd.probes.files import nearest_folder
from healthd.store import Store
from healthd.store.status_files import scope_id

Sample = tuple[float, float]
DISK_FREE, QUEUED, QUEUE_ROOM = "disk_free", "queued", "queue_room"
_KEPT = 96
_KEPT_SECONDS = 30 * 86400
_CLOSEST_SECONDS = 0.2
_QUIET_SECONDS = 300


def series(store: Store, scope_key: Path, name: str) -> list[Sample]:
    """Oldest first. A disk's series is shared by every path on that disk."""
    now = time.time()
    samples = store.status_files.read(_file(scope_key, name)).get("samples", ())
    return [(at, value) for at, value in samples if 0 <= now - at < _KEPT_SECONDS]


def add_sample(store: Store, scope_key: Path, name: str, value: float) -> list[Sample]:
    """Returns the series up to this sample. One that says nothing new is rarely written."""
    samples, now = series(store, scope_key, name), time.time()
    if not samples:
        since, is_news = float("inf"), True
    else:
        since, is_news = now - samples[-1][0], abs(value - samples[-1][1]) > 0.002 * abs(samples[-1][1])
    samples.append((now, value))
    if since > (_CLOSEST_SECONDS if is_news else _QUIET_SECONDS):
        store.status_files.post(_file(scope_key, name), {"samples": _thinned(samples)})
    return samples


def _thinned(samples: list[Sample]) -> list[Sample]:
    """Drop the sample that is most crowded for its age."""
    if len(samples) <= _KEPT:
        return samples
    now = samples[-1][0]
    crowded = min(
        range(1, len(samples) - 1),
        key=lambda index: (samples[index + 1][0] - samples[index - 1][0]) / (now - samples[index][0] + 1),
    )
    return samples[:crowded] + samples[crowded + 1 :]


def _file(scope_key: Path, name: str) -> str:
    if name != DISK_FREE:
        return f"{name}-{scope_id(scope_key)}"
    folder = nearest_folder(scope_key.expanduser())
    # A device's number is given out again, as to the next tmpfs; its size tells most such disks apart.
    return f"{name}-{os.stat(folder).st_dev:x}-{os.statvfs(folder).f_blocks:x}"
