"""Order the actions for a fault by how they have done.

An action's score is the mean of a Beta(1, 1) prior updated with its lessons, so one result moves it little.
Each lesson counts less the older it is, and the more have come since. An action that stops working therefore
falls within a few tries, and a retired one drifts back to where it is tried again.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from healthd.learning.lessons import Lesson, Lessons, has_learned
from healthd.store import Store, StoreError

UNTRIED = 0.5
_FADE_PER_LESSON = 0.93
_HALF_LIFE_SECONDS = 90 * 86400
_PROMOTED_FROM, _RETIRED_BELOW = 0.75, 0.25


@dataclass(frozen=True)
class Standing:
    action: str
    kind: str
    score: float
    """The estimated chance that it works next time."""
    tries: int
    successes: int
    seconds: float
    """The mean time taken."""
    rating: float | None
    last_at: float

    @property
    def verdict(self) -> str:
        if self.score >= _PROMOTED_FROM:
            return "promoted"
        return "retired" if self.score < _RETIRED_BELOW else "on trial"


def standings(store: Store, fault: str) -> list[Standing]:
    """Best first."""
    try:
        return standings_from(Lessons(store).about(fault), time.time()) if has_learned(store) else []
    except StoreError:
        return []


def rank(store: Store, fault: str, actions: Sequence[str]) -> list[str]:
    return in_learned_order(actions, standings(store, fault))


def in_learned_order(actions: Sequence[str], known: Sequence[Standing]) -> list[str]:
    """Actions that have done equally well keep their order."""
    scores = {standing.action: standing.score for standing in known}
    return sorted(actions, key=lambda action: -scores.get(action, UNTRIED))


def standings_from(newest_first: Sequence[Lesson], now: float) -> list[Standing]:
    by_action: dict[str, list[tuple[float, Lesson]]] = {}
    for later, lesson in enumerate(newest_first):
        weight = _FADE_PER_LESSON**later * 0.5 ** (max(0.0, now - lesson.at) / _HALF_LIFE_SECONDS)
        by_action.setdefault(lesson.action, []).append((weight, lesson))
    return sorted(map(_standing, by_action.values()), key=lambda standing: -standing.score)


def _standing(weighted: list[tuple[float, Lesson]]) -> Standing:
    lessons = [lesson for _, lesson in weighted]
    ratings = [lesson.rating for lesson in lessons if lesson.rating is not None]
    worth = sum(weight * lesson.worth for weight, lesson in weighted)
    return Standing(
        action=lessons[0].action,
        kind=lessons[0].kind,
        score=(worth + 1) / (sum(weight for weight, _ in weighted) + 2),
        tries=len(lessons),
        successes=sum(bool(lesson.succeeded and not lesson.undone) for lesson in lessons),
        seconds=sum(lesson.seconds for lesson in lessons) / len(lessons),
        rating=sum(ratings) / len(ratings) if ratings else None,
        last_at=lessons[0].at,
    )
