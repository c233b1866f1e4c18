"""A note taker. It has no model, so that it runs anywhere: `answer` is where yours would be called."""

from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def answer(config: dict[str, Any], persona: str, session: dict[str, Any], message: str) -> str:
    """Add the message to the session, and reply."""
    session.setdefault("turns", []).append(message)
    role = next(line for line in persona.splitlines() if line.startswith("#")).lstrip("# ")
    return f"{config['name']} ({role}), turn {len(session['turns'])}: noted."
