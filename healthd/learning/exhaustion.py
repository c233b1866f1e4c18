"""When will something that is steadily being used up run out?"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from healthd.learning.samples import Sample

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


def forecast(room: Sequence[Sample]) -> Exhaustion | None:
    """`room` is what was left at each time. The latest stretch that shows a steady fall decides."""
    left = room[-1][1] if room else 0
    for start in range(len(room) - _FEWEST_SAMPLES, -1, -1):
        stretch = room[start:]
        used, span = stretch[0][1] - left, stretch[-1][0] - stretch[0][0]
        if left <= 0 or span <= 0 or used < _LEAST_SHARE_USED * stretch[0][1]:
            continue
        earlier = [value for at, value in room[:start] if stretch[0][0] - at < _SPANS_LOOKED_BACK * span]
        if left > _BELOW_EARLIER_LOWS * min(earlier, default=float("inf")):
            return None
        times = [at - stretch[0][0] for at, _ in stretch]
        slope, first = statistics.linear_regression(times, [value for _, value in stretch])
        deviation = max(abs(first + slope * at - value) for at, (_, value) in zip(times, stretch, strict=True)) / used
        if deviation <= _MOST_DEVIATION and 0 < left / -slope <= HORIZON_SECONDS:
            # The trend is trusted more the better it fits, and the less far it has to carry.
            probability = (1 - deviation) * (0.5 + 0.5 * used / stretch[0][1]) ** 0.5
            return Exhaustion(left / -slope, used, span, probability)
    return None
