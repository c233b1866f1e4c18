"""Faults that each of four remedies cures with some chance. Midway, another remedy becomes the best."""

import random
import time

from healthd.learning.lessons import Lesson
from healthd.learning.ranking import in_learned_order, standings_from

REMEDIES = ["a", "b", "c", "d"]


def attempts(seed, faults, *, learning):
    """How many attempts it takes to get through the faults. No remedy is tried twice on one."""
    chance, lessons, now = random.Random(seed), [], time.time()
    best = chance.sample(REMEDIES, 2)
    for number in range(faults):
        cures = {
            remedy: chance.random() < (0.9 if remedy == best[2 * number // faults] else 0.15) for remedy in REMEDIES
        }
        for remedy in in_learned_order(REMEDIES, standings_from(lessons[:200], now)) if learning else REMEDIES:
            lessons.insert(0, Lesson("", "repair", "fault", remedy, now, 0, cures[remedy], None, False, None, 1))
            if cures[remedy]:
                break
    return len(lessons)
