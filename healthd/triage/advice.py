"""Ranked advice on an error, from records, the protocols' files, memory and guidance; and what to search for."""

import dataclasses
import difflib
import itertools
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
from healthd.triage.fixes import carried_over, other_package
from healthd.triage.keywords import Keywords
from healthd.triage.ledger import FAILED, Attempt, Case, Ledger
from healthd.triage.likeness import ALIKE, SAME, Likeness
from healthd.triage.patterns import Patterns, Text
from healthd.triage.policy import next_level
from healthd.triage.protocols import goodvibes, self_recovery, wren
from healthd.triage.protocols.editing import iso, parse_time, read_json, read_text
from healthd.triage.protocols.filing import solutions_file, state_file
from healthd.triage.rules import TEST, data
from healthd.triage.signatures import normalise
from healthd.triage.subjects import Renaming, mentions, renaming, subject_of, telling_lines
from healthd.workspace.scope import Scope

SIMILAR = "similar"
"""The status of a fix that won for another error of the same kind."""
_WEIGHTS = {"specificity": 0.35, "authority": 0.2, "recency": 0.1, "fit": 0.35}
_AUTHORITY = {"resolved": 0.8, "workaround": 0.6, "suggested": 0.4, "unresolved": 0.0}
_HALF_LIFE_SECONDS = 90 * 86400
_RELATED, _SAME_KIND = 0.2, 0.45
_FOR_ALL_KEYWORDS = 0.2
_MOST_SIMILAR = 3
_MOST = 10
_LONGEST = 1000
_MEMORY_SECONDS = 3.0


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
    error: str = ""
    """The error that it was recorded for, where that is not this one, or is worded otherwise."""
    caveat: str = ""
    original: str = ""
    """The fix as it won for a similar error. It is never shown, since it names the other thing."""

    def __post_init__(self) -> None:
        self.error = one_line(mask(telling_lines(self.error[:_LONGEST])[0].removeprefix("E ")))[:200]
        self.text = mask(self.text.strip()[: 2 * _LONGEST])[:_LONGEST]

    @property
    def score(self) -> float:
        recency = 0.5 ** (max(time.time() - self.at, 0) / _HALF_LIFE_SECONDS) if self.at else 0.25
        facts = {"specificity": self.specificity, "authority": self.authority, "recency": recency, "fit": self.fit}
        return sum(_WEIGHTS[name] * value for name, value in facts.items())

    @property
    def is_known(self) -> bool:
        return self.specificity >= ALIKE and self.status in ("resolved", "workaround", "suggested")

    @property
    def in_words(self) -> str:
        if self.status != SIMILAR:
            return self.text
        return f"Not yet tried on this error, but it won for a similar error ({self.error}). {self.caveat}{self.text}"

    def as_json(self, label: str) -> dict[str, Any]:
        facts = {"source": self.source, "status": self.status, "time": iso(self.at) if self.at else None}
        other = {"error": self.error} if self.error else {}
        return {label: self.in_words, **facts, **other, "score": round(self.score, 3), **self.record}


class Adviser:
    def __init__(self, scope: Scope, home: Scope | None, ledger: Ledger, notes: list[str]) -> None:
        self._scope = scope
        self._home = home
        self._ledger = ledger
        self._notes = notes

    def advise(
        self, case: Case, attempts: Sequence[Attempt], output: str = "", *, ask_memory: bool = False
    ) -> dict[str, Any]:
        found = [*self._own(case), *self._own_similar(case), *self._registries(case, output), *self._wren(case)]
        found += self._remembered(case) if ask_memory else ()
        found += [*self._being_tried(case, attempts), *_built_in(case)]
        ranked = self._ranked(case, found, {_key(one.strategy) for one in attempts if one.outcome == FAILED})
        known = [one for one in ranked if one.is_known]
        best = next((one for one in known if one.fit >= UNTRIED / 2), None)
        number = next_level(attempts)
        level = data("guidance")["levels"][number - 1]
        if best is None and number == 1 and not case.needs_the_user:
            best = next((one for one in ranked if one.status == SIMILAR and one.fit >= UNTRIED / 2), None)
        text = best.in_words if best else case.advice if number == 1 else level["advice"]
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
        for advice in self._told_apart(case, found):
            key = _key(advice.text)
            if standing := learned.get(key):
                advice.fit, advice.record = standing.score, {"tries": standing.tries, "successes": standing.successes}
            if key in failed_now:
                advice.fit = 0.0
            if key not in best or _precedence(advice) > _precedence(best[key]):
                best[key] = advice
        ranked = sorted(best.values(), key=lambda advice: (advice.fit < UNTRIED / 2, -advice.score))
        # Several files may hold one fix.
        similar: dict[str, Advice] = {}
        for advice in (one for one in ranked if one.status == SIMILAR):
            similar.setdefault(_key(advice.original), advice)
        return [one for one in ranked if one.status != SIMILAR or one in [*similar.values()][:_MOST_SIMILAR]]

    def _told_apart(self, case: Case, found: list[Advice]) -> Iterator[Advice]:
        """A signature leaves folders out, so the packages `a/errors` and `b/errors` share one, and their records."""
        changes = {}
        for earlier, _ in self._ledger.resolved(case.signature)[::-1]:
            changes[_key(earlier.resolution)] = earlier.error, renaming(earlier.error, case.error)
        for advice in found:
            error, change = changes.get(_key(advice.text), ("", None))
            is_another = change and change.is_dependency and change.old != change.new and advice.is_known
            yield _similar(dataclasses.replace(advice, error=error), change) if change and is_another else advice

    def _own(self, case: Case) -> Iterator[Advice]:
        for earlier, here in self._ledger.resolved(case.signature):
            if earlier.resolution:
                yield Advice(earlier.resolution, "record", 1.0, 1.0 if here else 0.85, earlier.updated_at)

    def _own_similar(self, case: Case) -> Iterator[Advice]:
        others = self._ledger.other_resolved(case)
        similar = ((one, here, change) for one, here in others if (change := renaming(one.error, case.error)))
        for earlier, here, change in itertools.islice(similar, _MOST):
            learned = {_key(one.action): one.score for one in standings(self._scope.store, earlier.signature)}
            won = Advice(
                earlier.resolution, "record", 0.0, 1.0 if here else 0.85, earlier.updated_at, error=earlier.error
            )
            won.fit = learned.get(_key(won.text), UNTRIED)
            yield _similar(won, change)

    def _registries(self, case: Case, output: str) -> Iterator[Advice]:
        scope, likeness = self._scope, Likeness(case.error)
        keywords = Keywords(f"{case.error}\n{case.command}", f"{case.category} {case.cause}\n{output}")
        failures = read_json(scope, scope.root / protocols.FAILURES, self._notes)
        sources = {protocols.FAILURES: goodvibes.failures_entries(failures)}
        for name in (protocols.ERROR_LOG, protocols.OLD_FAILURES):
            sources[name] = goodvibes.log_entries(read_text(scope, scope.root / name))
        for name, entries in sources.items():
            source = name.rpartition("/")[2]
            yield from filter(None, (_from_entry(entry, source, case, likeness, keywords) for entry in entries))

    def _wren(self, case: Case) -> Iterator[Advice]:
        name = solutions_file(self._scope.root)
        document = read_json(self._scope, self._scope.root / name, self._notes) if name else None
        subject, own = subject_of(case.error), wren.solutions(document, case)
        for entry, is_specific in own:
            stored = {**case.wren, **entry}
            advice = _from_wren(stored, is_specific)
            # The key of `jq: command not found` is that of every missing program.
            if subject and not mentions(f"{wren.names_in(stored)[:3]} {advice.text}", subject.name):
                if is_specific:
                    error = f"{stored.get('error_type')}, for which Wren kept no name"
                    yield _similar(dataclasses.replace(advice, error=error), Renaming("", *subject[1:]))
            else:
                yield advice
        for stored, old, new in wren.namesakes(document, case):
            won = dataclasses.replace(_from_wren(stored, True), error=f"{stored['error_type']}: {old}")
            yield _similar(won, Renaming(old, *subject[1:]) if subject else Renaming(old, new))

    def _being_tried(self, case: Case, attempts: Sequence[Attempt]) -> Iterator[Advice]:
        if self._home and (path := state_file(self._home)):
            try:
                recovery = self_recovery.in_progress(read_text(self._home, path))
            except (ParseError, LimitError) as error:
                self._notes.append(f"{self._home.show(path)} cannot be read ({error}), so it was left out.")
                return
            own = {one_line(one.strategy): one.outcome for one in attempts}
            elsewhere = set(map(one_line, self._ledger.tried_on_others(case)))
            by_hand = [step for step in recovery.tried if step not in own and step not in elsewhere]
            is_about = recovery._replace(tried=by_hand).is_about(case)
            for step in recovery.tried[-_MOST:]:
                if own.get(step) == FAILED or (is_about and step in by_hand):
                    yield Advice(step, path.name, _RELATED, 0.0, status="unresolved")

    def _remembered(self, case: Case) -> Iterator[Advice]:
        from healthd.memory.texts import search

        words, likeness = _search_phrase(case), Likeness(case.error)
        for memory in search(self._scope, words, _MEMORY_SECONDS) if words else ():
            specificity = SAME if case.signature in memory else likeness.of(memory)
            if specificity >= _RELATED:
                yield Advice(memory, "memory", specificity, 0.5, status="suggested")


def _from_wren(stored: dict[str, Any], is_specific: bool) -> Advice:
    # Wren gives one key to all errors that have no type, name or path.
    specificity = _RELATED if not is_specific else SAME if wren.names_in(stored) else ALIKE
    return Advice(
        stored["best_strategy"], "error_solutions.json", specificity, 0.8, parse_time(stored.get("last_success"))
    )


def _built_in(case: Case) -> Iterator[Advice]:
    yield Advice(case.advice, "built-in", 0.3, 0.5, status="guidance")
    yield Advice(data("guidance")["categories"][case.category]["advice"], "built-in", 0.1, 0.5, status="guidance")


def _from_entry(
    entry: goodvibes.KnownError, source: str, case: Case, likeness: Likeness, keywords: Keywords
) -> Advice | None:
    """`source` is its file. The entry may be about this error, about another of its kind, or about neither."""

    def advice(specificity: float, error: str = "") -> Advice:
        text, authority = entry.resolution or entry.error, _AUTHORITY[entry.status]
        return Advice(text, source, specificity, authority, entry.at, entry.status, error=error)

    if entry.signature == case.signature:
        return advice(1.0)
    notes, about = (entry.error, *entry.descriptions), entry.error or ", ".join(entry.keywords)
    is_signed = bool(re.fullmatch("[0-9a-f]{16}", entry.signature))
    by_wording = 0.0 if is_signed else max(map(likeness.of, notes))
    change = None if by_wording >= ALIKE else next(filter(None, (renaming(note, case.error) for note in notes)), None)
    if change is None or (change.old == change.new and not is_signed):
        share = keywords.share(entry.keywords)
        by_keywords = share and not likeness.has_another_code(" ".join((entry.error, *entry.keywords)))
        if by_wording >= ALIKE or by_keywords:
            if not (name := other_package(" ".join((*notes, *entry.keywords)), entry.resolution, case.error)):
                return advice(by_wording) if by_wording >= ALIKE else advice(ALIKE + _FOR_ALL_KEYWORDS * share, about)
            # If it names what it lacked, that was of another language.
            change = None if subject_of(entry.error) else Renaming("", name, is_dependency=True)
    return _similar(advice(0.0, about), change) if change and entry.status in ("resolved", "workaround") else None


def _similar(won: Advice, change: Renaming) -> Advice:
    text = carried_over(won.text, change)
    check = " (check the package's name)" if change.is_dependency and "<the package" not in text else ""
    caveat = "What won there: " if text == won.text else f"The same step for {mask(change.new)}{check}: "
    return dataclasses.replace(won, text=text, specificity=_SAME_KIND, status=SIMILAR, caveat=caveat, original=won.text)


def _precedence(advice: Advice) -> tuple[bool, bool, float]:
    # What is known of a fix on this very error outranks how it did on another.
    return advice.is_known, advice.status != SIMILAR, advice.score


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
