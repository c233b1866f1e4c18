"""How much Hermes loads of SOUL.md and of a project's instructions. Of a longer file, it leaves out the middle.

The caps on MEMORY.md and USER.md are no such limit: it loads those whole, and only refuses to add to them.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.documents import at, text_at
from healthd.layouts.load_limits import Cut, settings_in, text_of
from healthd.probes.files import read_state

_KEY = "context_file_max_chars"
_LEAST, _MOST, _FOR_EACH_TOKEN = 20_000, 500_000, 0.24
_HEAD, _TAIL = 0.7, 0.2
_FRONT_MATTER = r"(?s)\A\ufeff?---.*?\n---\n*"


def cuts(profile: Path, path: Path) -> Iterator[Cut]:
    text, config = text_of(read_state(path).data).rstrip(), settings_in(profile / "config.yaml", Format.YAML)
    front = None if path.name == "SOUL.md" else re.match(_FRONT_MATTER, text)
    start = front.end() if front else 0
    most = _number(at(config, _KEY)) or _for_the_model(profile, config)
    # It reads a line end as one character.
    if len(text[start:].lstrip().replace("\r\n", "\n")) > most:
        limit = f"is over the {most:,} characters that Hermes loads"
        advice = f"Shorten it, or raise `{_KEY}` in {profile / 'config.yaml'}."
        yield Cut(path, text, start + int(most * _HEAD), len(text) - int(most * _TAIL), limit, advice, is_exact=False)


def _for_the_model(profile: Path, config: Any) -> int:
    """It grows with the model's context. Where that is not known, only the ceiling is sure."""
    key = f"{text_at(config, 'model', 'default')}@{text_at(config, 'model', 'base_url').rstrip('/')}"
    learnt = at(settings_in(profile / "context_length_cache.yaml", Format.YAML), "context_lengths", key)
    tokens = _number(at(config, "model", "context_length")) or _number(learnt)
    return max(_LEAST, min(int(tokens * _FOR_EACH_TOKEN), _MOST)) if tokens else _MOST


def _number(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 1 <= value < 2**53 else 0
