"""Score how likely it is that someone's note is about an error."""

import re

from healthd.triage.signatures import normalise
from healthd.triage.subjects import renaming

SAME, ALIKE = 0.9, 0.5
_WORD = re.compile(r"[^\W\d_][\w-]+|\b[45]\d\d\b")
_CODE = r"\b([A-Z]{1,2}\d{4,5})\b|(?<![:.\d])(?<!line )\b([45]\d\d)\b"
_NAME = re.compile(rf"(?<!\w)['\"`‘]([^'\"`’\s]{{1,80}})['\"`’]|{_CODE}")
_FILLER = {"the", "a", "an", "is", "in", "of", "to", "for", "at", "on", "with", "error", "failed", "host", "when"}


class Likeness:
    def __init__(self, error: str) -> None:
        self._error = error
        self._lower = error.lower()
        self._words = _words(error)
        self._first = _words(error.partition("\n")[0])
        self._names = _names(error)

    def of(self, note: str) -> float:
        """From 0 to SAME. A note that names another module, key, code or status is about another fault."""
        note = note[-2000:]
        lower = note.lower()
        if not any(word in lower for word in self._words):
            return 0.0
        names, words = _names(note), _words(note)
        others = [name for name in names - self._names if name not in self._lower]
        if others and any(name not in lower for name in self._names):
            return 0.0
        if (change := renaming(note, self._error)) and change.old != change.new:
            return 0.0
        shared = len(words & self._words)
        covered = max(shared / max(len(words), 1), len(words & self._first) / max(len(self._first), 1))
        if shared >= min(2, len(self._words)) > 0 and covered >= 0.7:
            return ALIKE + (SAME - ALIKE) * (covered - 0.7) / 0.3
        return min(covered, 0.9) * ALIKE

    def has_another_code(self, note: str) -> bool:
        """Whether both have a status or an error code, and share none."""
        own, others = (set(re.findall(_CODE, text)) for text in (self._error, note[-2000:]))
        return bool(own and others) and own.isdisjoint(others)


def _words(text: str) -> set[str]:
    lines = (normalise(line, keep_values=True) for line in text.split("\n")[-12:])
    return {word for line in lines for word in _WORD.findall(line.lower())} - _FILLER


def _names(text: str) -> set[str]:
    names = ("".join(groups).lower() for groups in _NAME.findall(text))
    return {name.rpartition("/")[2] for name in names if not re.fullmatch(r"[\d.:]{4,}", name)}
