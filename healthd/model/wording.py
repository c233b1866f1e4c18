"""Counts, lists, times and tenses, as every surface says them."""

import datetime
import re
from collections.abc import Sequence

_PLURALS = {"memory index": "memory indexes", "policy": "policies"}
_IRREGULAR = {
    "bring": "brought",
    "give": "gave",
    "keep": "kept",
    "make": "made",
    "take": "took",
    "write": "wrote",
    "copy": "copied",
    "stop": "stopped",
    "drop": "dropped",
    "rebuild": "rebuilt",
    "put": "put",
    "set": "set",
    "let": "let",
}
_REGULAR = (
    "accept add back change complete correct create delete deliver download end fetch fill install join link mend "
    "merge move point reconnect record regenerate release remove rename replace "
    "restart restore route start turn update"
)
_PAST = {verb: f"{verb.removesuffix('e')}ed" for verb in _REGULAR.split()} | _IRREGULAR
_VERB = r"(^In .+?, |^|,? and |, then |; )([A-Za-z]+)(?= )"


def plural(noun: str) -> str:
    return _PLURALS.get(noun, f"{noun}s")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def listed(names: Sequence[str], most: int = 3) -> str:
    """As in "a, b and c", or "a, b, c and 9 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if names[most:] else names
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def spoken(moment: float) -> str:
    """Local time, as in "14:02 today"."""
    then, today = datetime.datetime.fromtimestamp(moment), datetime.date.today()
    day = {0: "today", 1: "yesterday"}.get((today - then.date()).days, f"on {then:%Y-%m-%d}")
    return f"{then:%H:%M} {day}"


def dated(text: str) -> str:
    """For a sentence that is stored, and read on another day: each time of `spoken` gets its date."""
    for word, day in _named_days().items():
        text = re.sub(rf"(?<=\d\d:\d\d) {word}\b", f" on {day}", text) if word in text else text
    return text


def as_done(summary: str) -> str:
    """A proposal's summary is an order, as in "Restore X". This is for after it was carried out: "Restored X"."""

    def in_the_past(found: re.Match[str]) -> str:
        before, verb = found.groups()
        past = _PAST.get(verb.lower(), verb)
        return before + (past.capitalize() if verb.istitle() else past)

    for word, day in _named_days().items():
        summary = re.sub(rf"(?<=\d\d:\d\d) on {day}", f" {word}", summary)
    return re.sub(_VERB, in_the_past, summary)


def as_means(done: str) -> str:
    """From "added a comma" to "adding a comma", which is true before it is done as well as after."""
    first, space, rest = done.partition(" ")
    means = {"made": "making", "put": "putting"}.get(first) or re.sub("ed$", "ing", first)
    return means + space + (f"or {as_means(rest[3:])}" if rest.startswith("or ") else rest)


def continuing(sentence: str) -> str:
    """To follow a label, as in "Fix: restore ...". A name keeps its capital."""
    first = sentence.partition(" ")[0].lower()
    return sentence[0].lower() + sentence[1:] if first in _PAST or first == "in" else sentence


def _named_days() -> dict[str, datetime.date]:
    today = datetime.date.today()
    return {"today": today, "yesterday": today - datetime.timedelta(days=1)}
