"""Load several personas at once, and fit the consultation to who is really there."""

import functools
from collections.abc import Sequence
from typing import Any

from healthd.app.resolve import Answer, answer
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model import Role
from healthd.system.deadline import Attempt

MOST_PARTICIPANTS = 32
_LONGEST_WAIT = 60


def consult(session: Session, names: Sequence[str]) -> dict[str, Any]:
    names = list(dict.fromkeys(name.strip() for name in names))
    if not names or not all(names) or len(names) > MOST_PARTICIPANTS:
        raise HealthdError("usage", f"Name from 1 to {MOST_PARTICIPANTS} personas: healthd consult pm architect")
    for guard in session.guards:
        guard.scope.survey()
    loading = {name: Attempt(functools.partial(answer, session, Role.PERSONA, name)) for name in names}
    answers = {name: attempt.result(_LONGEST_WAIT) for name, attempt in loading.items()}
    limitations = [f"{name}: {one.note}" for name, one in answers.items() if one.degraded]
    voices: dict[object, str] = {}
    for name, one in answers.items():
        if (first := voices.setdefault(one.path, name)) != name:
            limitations.append(f"{name}: It is the same persona as {first}, and speaks once.")
    return {
        "participants": [{"name": name, **one.as_json()} for name, one in answers.items()],
        "protocol": _protocol({name: answers[name] for name in voices.values()}),
        "limitations": limitations,
    }


def _protocol(voices: dict[str, Answer]) -> str:
    real = [name for name, one in voices.items() if one.source != "generic"]
    generic = ", ".join(name for name in voices if name not in real)
    if not real:
        return (
            f"General review. No real persona could be loaded, so tell the user that first. Use the stand-ins for "
            f"{generic} only to raise questions, and leave each decision to the user."
        )
    if len(real) == 1:
        lead = f"Single review. {real[0]} gives a view, then the strongest objection to it, then a recommendation."
    else:
        lead = (
            f"{'Reduced' if generic else 'Full'} consultation. {', '.join(real)} each give a view in turn, then "
            "answer one another. Close with what is agreed, what is disputed, and one recommendation."
        )
    if not generic:
        return lead
    return (
        f"{lead} Only a generic stand-in speaks for {generic}: it may raise questions but has no vote, "
        "and any decision in its field is provisional. Tell the user so."
    )
