"""Ranked advice on an error, from records, the protocols' files, memory and guidance; and what to search for."""

import difflib
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fallbacks.formats import LimitError, ParseError
from healthd.layouts import protocols
from healthd.learning.ranking import UNTRIED, standings
from healthd.redact import mask
from healthd.triage.blocked_report import one_line
from healthd.triage.ledger import FAILED, Attempt, Case, Ledger
from healthd.triage.patterns import Patterns, Text
from healthd.triage.policy import next_level
from healthd.triage.protocols import goodvibes, self_recovery, wren
from healthd.triage.protocols.editing import iso, parse_time, read_json, read_text
from healthd.triage.protocols.filing import solutions_file, state_file
from healthd.triage.rules import TEST, data
from healthd.triage.signatures import normalise
from healthd.workspace.scope import Scope

SAME, ALIKE = 0.9, 0.5
_WORD = re.compile(r"[^\W\d_][\w-]+|\b[45]\d\d\b")
_NAME = re.compile(
    r"(?<!\w)['\"`‘]([^'\"`’\s]{1,80})['\"`’]|\b([A-Z]{1,2}\d{4,5})\b|(?<![:.\d])(?<!line )\b([45]\d\d)\b"
)
_FILLER = {"the", "a", "an", "is", "in", "of", "to", "for", "at", "on", "with", "error", "failed", "host", "when"}
_WEIGHTS = {"specificity": 0.35, "authority": 0.2, "recency": 0.1, "fit": 0.35}
_AUTHORITY = {"resolved": 0.8, "workaround": 0.6, "suggested": 0.4, "unresolved": 0.0}
_HALF_LIFE_SECONDS = 90 * 86400
_RELATED = 0.2
_MOST = 10
_LONGEST = 1000
_MEMORY_SECONDS = 3.0


class Likeness:
    """Scores how likely it is that someone's note is about an error."""

    def __init__(self, error: str) -> None:
        self._lower = error.lower()
        self._words = _words(error)
        self._first = _words(error.partition("\n")[0])
        self._names = _names(error)

    def of(self, note: str, keywords: Sequence[str] = ()) -> float:
        """From 0 to SAME. A note that names another module, key, code or status is about another fault."""
        note = note[-2000:]
        lower = note.lower()
        hits = sum(word.lower() in self._lower for word in keywords if len(word) > 2)
        if hits < 2 and not any(word in lower for word in self._words):
            return 0.0
        names, words = _names(note), _words(note)
        others = [name for name in names - self._names if name not in self._lower]
        if others and any(name not in lower for name in self._names):
            return 0.0
        shared = len(words & self._words)
        covered = max(shared / max(len(words), 1), len(words & self._first) / max(len(self._first), 1))
        if shared >= min(2, len(self._words)) > 0 and covered >= 0.7:
            return ALIKE + (SAME - ALIKE) * (covered - 0.7) / 0.3
        return ALIKE if hits >= 2 and hits * 3 >= len(keywords) * 2 else covered * ALIKE


def _words(text: str) -> set[str]:
    lines = (normalise(line, keep_values=True) for line in text.split("\n")[-12:])
    return {word for line in lines for word in _WORD.findall(line.lower())} - _FILLER


def _names(text: str) -> set[str]:
    names = ("".join(groups).lower() for groups in _NAME.findall(text))
    return {name.rpartition("/")[2] for name in names if not re.fullmatch(r"[\d.:]{4,}", name)}


@dataclass
class Advice:
    text: str
    source: str
    specificity: float
    """How likely it is to be about this same error."""
    authority: float
    at: float | None = None
    status: str = "resolved"
    fit: float = UNTRIED
    """The chance that it works here, going by its earlier results."""
    record: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.text = mask(self.text.strip()[: 2 * _LONGEST])[:_LONGEST]

    @property
    def score(self) -> float:
        recency = 0.5 ** (max(time.time() - self.at, 0) / _HALF_LIFE_SECONDS) if self.at else 0.25
        facts = {"specificity": self.specificity, "authority": self.authority, "recency": recency, "fit": self.fit}
        return sum(_WEIGHTS[name] * value for name, value in facts.items())

    @property
    def is_known(self) -> bool:
        return self.specificity >= ALIKE and self.status in ("resolved", "workaround", "suggested")

    def as_json(self, label: str) -> dict[str, Any]:
        facts = {"source": self.source, "status": self.status, "time": iso(self.at) if self.at else None}
        return {label: self.text, **facts, "score": round(self.score, 3), **self.record}


class Adviser:
    def __init__(self, scope: Scope, home: Scope | None, ledger: Ledger, notes: list[str]) -> None:
        self._scope = scope
        self._home = home
        self._ledger = ledger
        self._notes = notes

    def advise(self, case: Case, attempts: Sequence[Attempt], *, ask_memory: bool = False) -> dict[str, Any]:
        found = [*self._own(case), *self._registries(case), *self._wren(case)]
        found += self._remembered(case) if ask_memory else ()
        found += [*self._being_tried(), *_built_in(case)]
        ranked = self._ranked(case, found, {_key(one.strategy) for one in attempts if one.outcome == FAILED})
        known = [one for one in ranked if one.is_known]
        best = next((one for one in known if one.fit >= UNTRIED / 2), None)
        number = next_level(attempts)
        level = data("guidance")["levels"][number - 1]
        text = best.text if best else case.advice if number == 1 else level["advice"]
        return {
            "strategy": {
                "level": number,
                "name": level["name"],
                "text": text,
                "source": best.source if best else "built-in",
            },
            "known": [one.as_json("resolution") for one in known[:_MOST]],
            "advice": [one.as_json("text") for one in ranked if one.status != "unresolved" and one.fit][:_MOST],
            "unresolved": [one.as_json("text") for one in ranked if one.status == "unresolved"][:_MOST],
        }

    def _ranked(self, case: Case, found: list[Advice], failed_now: set[str]) -> list[Advice]:
        learned = {_key(one.action): one for one in standings(self._scope.store, case.signature)}
        for one in learned.values():
            status = "resolved" if one.successes else "unresolved"
            found.append(Advice(one.action, "lessons", 1.0, 0.7 if one.successes else 0.0, one.last_at, status))
        best: dict[str, Advice] = {}
        for advice in found:
            key = _key(advice.text)
            if standing := learned.get(key):
                advice.fit, advice.record = standing.score, {"tries": standing.tries, "successes": standing.successes}
            if key in failed_now:
                advice.fit = 0.0
            if key not in best or _precedence(advice) > _precedence(best[key]):
                best[key] = advice
        return sorted(best.values(), key=lambda advice: (advice.fit < UNTRIED / 2, -advice.score))

    def _own(self, case: Case) -> Iterator[Advice]:
        for earlier, here in self._ledger.resolved(case.signature):
            if earlier.resolution:
                yield Advice(earlier.resolution, "record", 1.0, 1.0 if here else 0.85, earlier.updated_at)

    def _registries(self, case: Case) -> Iterator[Advice]:
        scope, likeness = self._scope, Likeness(case.error)
        failures = read_json(scope, scope.root / protocols.FAILURES, self._notes)
        sources = {protocols.FAILURES: goodvibes.failures_entries(failures)}
        for name in (protocols.ERROR_LOG, protocols.OLD_FAILURES):
            sources[name] = goodvibes.log_entries(read_text(scope, scope.root / name))
        for name, entries in sources.items():
            for entry in entries:
                if re.fullmatch("[0-9a-f]{16}", entry.signature):
                    specificity = float(entry.signature == case.signature)
                else:
                    specificity = max(likeness.of(one, entry.keywords) for one in (entry.error, *entry.descriptions))
                if specificity >= ALIKE:
                    text, source = entry.resolution or entry.error, name.rpartition("/")[2]
                    yield Advice(text, source, specificity, _AUTHORITY[entry.status], entry.at, entry.status)

    def _wren(self, case: Case) -> Iterator[Advice]:
        name = solutions_file(self._scope.root)
        document = read_json(self._scope, self._scope.root / name, self._notes) if name else None
        for stored, is_specific in wren.solutions(document, case):
            # Wren gives one key to all errors that have no type, name or path.
            specificity = (
                _RELATED if not is_specific else ALIKE if stored.get("key_identifiers") == ["generic"] else SAME
            )
            at = parse_time(stored.get("last_success"))
            yield Advice(stored["best_strategy"], "error_solutions.json", specificity, 0.8, at)

    def _being_tried(self) -> Iterator[Advice]:
        if self._home and (path := state_file(self._home)):
            try:
                steps = self_recovery.in_progress(read_text(self._home, path))
            except (ParseError, LimitError) as error:
                self._notes.append(f"{self._home.show(path)} cannot be read ({error}), so it was left out.")
                return
            for step in steps[-_MOST:]:
                yield Advice(step, path.name, _RELATED, 0.0, status="unresolved")

    def _remembered(self, case: Case) -> Iterator[Advice]:
        from healthd.memory.texts import search

        words, likeness = _search_phrase(case), Likeness(case.error)
        for memory in search(self._scope, words, _MEMORY_SECONDS) if words else ():
            specificity = SAME if case.signature in memory else likeness.of(memory)
            if specificity >= _RELATED:
                yield Advice(memory, "memory", specificity, 0.5, status="suggested")


def _built_in(case: Case) -> Iterator[Advice]:
    yield Advice(case.advice, "built-in", 0.3, 0.5, status="guidance")
    yield Advice(data("guidance")["categories"][case.category]["advice"], "built-in", 0.1, 0.5, status="guidance")


def _precedence(advice: Advice) -> tuple[bool, float]:
    return advice.is_known, advice.score


def _key(text: str) -> str:
    return one_line(text).lower().rstrip(".")[:400]


def _search_words(case: Case) -> str:
    """The error without what is particular to this machine."""
    line = _telling_line(case)
    words = re.sub(r"\S*∕\S*|\[masked\]|HOST|TMP|[@#\"]", " ", normalise(line)).split()
    return " ".join([word for word in words if re.search(r"\w", word)][:16])


def _search_phrase(case: Case) -> str:
    """Its longest stretch that is the same everywhere, since some memory servers search for the very text."""
    line = _telling_line(case)
    same = difflib.SequenceMatcher(None, line, normalise(line, keep_values=True), False).find_longest_match()
    return line[same.a : same.a + same.size].strip(" :,")[:200]


def _telling_line(case: Case) -> str:
    lines = case.error.split("\n")
    return lines[1] if case.category == TEST and len(lines) > 1 else lines[0]


def queries(case: Case, output: str) -> dict[str, str]:
    """What to search for on the web."""
    text, words = Text([case.command, output[:4000], output[-4000:]]), _search_words(case)
    site = next((one["site"] for one in data("guidance")["docs"] if Patterns(one["match"]).search(text)), None)
    return {
        "docs": f"site:{site} {words}" if site else f"{case.command.partition(' ')[0]} documentation {words}".strip(),
        "community": f"{words} (site:stackoverflow.com OR site:github.com)",
    }
