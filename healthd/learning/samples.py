"""Series of measurements, dense for the last minutes and sparse for the last weeks, and when one will reach zero.

A forecast's probability measures how well the line fits. It is not calibrated.
"""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from healthd.probes.files import nearest_folder
from healthd.store import Store, scope_id

Sample = tuple[float, float]
DISK_FREE, QUEUED, QUEUE_ROOM = "disk_free", "queued", "queue_room"
_KEPT = 96
_KEPT_SECONDS = 30 * 86400
_CLOSEST_SECONDS = 0.2
_QUIET_SECONDS = 300
HORIZON_SECONDS = 7 * 86400
_FEWEST_SAMPLES = 4
# Until this share of the room is gone, a fall cannot be told from the first tooth of a saw.
_LEAST_SHARE_USED = 0.3
_MOST_DEVIATION = 0.15
_BELOW_EARLIER_LOWS = 0.8
_SPANS_LOOKED_BACK = 20


@dataclass(frozen=True)
class Exhaustion:
    seconds_left: float
    used: float
    over_seconds: float
    probability: float


def series(store: Store, scope_key: Path, name: str) -> list[Sample]:
    """Oldest first. A disk's series is shared by every path on that disk."""
    now = time.time()
    samples = store.status_files.read(_file(scope_key, name)).get("samples", ())
    return [(at, value) for at, value in samples if 0 <= now - at < _KEPT_SECONDS]


def add_sample(store: Store, scope_key: Path, name: str, value: float) -> list[Sample]:
    """Returns the series up to this sample. One that says nothing new is rarely written."""
    samples, now = series(store, scope_key, name), time.time()
    last_at, last = samples[-1] if samples else (-math.inf, value)
    is_news = abs(value - last) > 0.002 * abs(last)
    samples.append((now, value))
    if now - last_at > (_CLOSEST_SECONDS if is_news else _QUIET_SECONDS):
        store.status_files.post(_file(scope_key, name), {"samples": _thinned(samples)})
    return samples


def forecast(room: Sequence[Sample]) -> Exhaustion | None:
    """`room` is what was left at each time. The latest stretch that shows a steady fall decides."""
    left = room[-1][1] if room else 0
    for start in range(len(room) - _FEWEST_SAMPLES, -1, -1):
        stretch = room[start:]
        used, span = stretch[0][1] - left, stretch[-1][0] - stretch[0][0]
        if left <= 0 or span <= 0 or used < _LEAST_SHARE_USED * stretch[0][1]:
            continue
        earlier = [value for at, value in room[:start] if stretch[0][0] - at < _SPANS_LOOKED_BACK * span]
        if left > _BELOW_EARLIER_LOWS * min(earlier, default=math.inf):
            return None
        import statistics

        times = [at - stretch[0][0] for at, _ in stretch]
        slope, first = statistics.linear_regression(times, [value for _, value in stretch])
        deviation = max(abs(first + slope * at - value) for at, (_, value) in zip(times, stretch, strict=True)) / used
        if deviation <= _MOST_DEVIATION and 0 < left / -slope <= HORIZON_SECONDS:
            # The trend is trusted more the better it fits, and the less far it has to carry.
            probability = (1 - deviation) * (0.5 + 0.5 * used / stretch[0][1]) ** 0.5
            return Exhaustion(left / -slope, used, span, probability)
    return None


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
