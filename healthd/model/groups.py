"""Like findings, and like actions, are told as one. The terminal, the log and notices share these sentences."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from healthd.model.finding import Severity, Subject
from healthd.model.report import Action, Offer, ReportedFinding, as_acts
from healthd.model.wording import as_done, continuing, counted, listed, plural

T = TypeVar("T")
FEWEST = 4
"""Fewer than this are clearer one by one."""
_FEWEST_OF_MANY_KINDS = 8
_ALL_NAMED = 5
_GRAVEST_FIRST = (Severity.CRITICAL, Severity.WARNING, Severity.UNKNOWN, Severity.INFO)
TROUBLES = _GRAVEST_FIRST[:2]


class FindingGroup(NamedTuple):
    """One finding, or many of a kind."""

    findings: list[ReportedFinding]
    """Gravest first."""

    @property
    def severity(self) -> Severity:
        return self.findings[0].severity

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(one.code for one in self.findings))

    @property
    def message(self) -> str:
        return headline([one.message for one in self.findings], [one.subject for one in self.findings])

    @property
    def impact(self) -> str:
        impacts = list(dict.fromkeys(one.impact for one in self.findings if one.impact))
        subjects = [one.subject for one in self.findings if one.subject]
        if len(impacts) < 2:
            return "".join(impacts)
        if len(subjects) == len(self.findings) and all(one.is_lost for one in subjects):
            agents = list(dict.fromkeys(one.agent for one in subjects))
            return f"{listed(agents) if all(agents) else 'The agent'} cannot use them."
        return f"{impacts[0]} That is for the first of them."

    @property
    def offers(self) -> list[Offer]:
        """What `recover` would do for each finding that it can repair."""
        return list(filter(None, map(recommended, self.findings)))

    @property
    def fix(self) -> str:
        """It follows "Fix: ". Empty if no repair is recommended."""
        offers, count, subject = self.offers, len(self.findings), self.findings[0].subject
        if not offers:
            return ""
        if count == 1:
            # The message has just named the file.
            named = f"Restore {subject.place} to the version" if subject else "Restore the version"
            return continuing(offers[0].summary.replace(named, "Restore the version"))
        which = f"all {count:,}" if len(offers) == count else f"{len(offers):,} of the {count:,}"
        return f"repair {which}. For example, {continuing(offers[0].summary)}"


def recommended(finding: ReportedFinding) -> Offer | None:
    return next((offer for offer in finding.remedies if offer.recommended), None)


def group_findings(findings: Iterable[ReportedFinding]) -> list[FindingGroup]:
    """Gravest first. Each finding is in exactly one group."""
    ordered = sorted(findings, key=lambda one: _GRAVEST_FIRST.index(one.severity))
    groups = map(FindingGroup, alike(ordered, lambda one: (one.code, one.severity, one.subject)))
    return sorted(groups, key=lambda group: _GRAVEST_FIRST.index(group.severity))


def alike(items: Iterable[T], facts: Callable[[T], tuple[str, str, Subject | None]]) -> list[list[T]]:
    """The groups that one `headline` can stand for. `facts` gives an item's code, severity and subject."""
    by_fate: dict[object, dict[str, list[T]]] = {}
    for item in items:
        code, severity, subject = facts(item)
        of_fate = by_fate.setdefault((subject.fate if subject else code, severity in TROUBLES or severity), {})
        of_fate.setdefault(subject.noun if subject else "", []).append(item)
    groups: list[list[T]] = []
    for by_noun in by_fate.values():
        together = [item for some in by_noun.values() for item in some]
        # Many files of many kinds that met one fate are one event, such as the deletion of their folder.
        for some in [together] if len(by_noun) > 2 and len(together) >= _FEWEST_OF_MANY_KINDS else by_noun.values():
            groups += [some] if len(some) >= FEWEST else [[item] for item in some]
    return groups


def headline(messages: Sequence[str], subjects: Sequence[Subject | None]) -> str:
    """One sentence for findings that are `alike`, as in "40 skills were deleted: a, b, c and 37 more."."""
    known = list(filter(None, subjects))
    if len(messages) == 1:
        return messages[0]
    if len(known) < len(messages):
        return f"{messages[0]} {_more_like_it(len(messages) - 1)}"
    nouns = Counter(one.noun for one in known)
    folder = _common_folder([one.place for one in known])
    where = f" in {folder}" if folder else ""
    if len(nouns) == 1:
        names = [one.name or one.place.removeprefix(folder and f"{folder}/") for one in known]
        named = listed(names, 3 if names[_ALL_NAMED:] else _ALL_NAMED)
        return f"{counted(len(known), known[0].noun)}{where} {known[0].fate}: {named}."
    others = nouns.pop("file", 0) + sum(nouns.pop(noun) for noun, _ in nouns.most_common()[4:])
    kinds = [counted(number, noun) for noun, number in nouns.most_common()] + [counted(others, "other")] * bool(others)
    whole = "folder" if all(one.is_folder for one in known) else "file"
    return f"{len(known):,} {plural(whole)}{where} {known[0].fate}: {listed(kinds, len(kinds))}."


class ActionGroup(NamedTuple):
    """One act, or many by one remedy with one outcome."""

    acts: list[list[Action]]

    @property
    def actions(self) -> list[Action]:
        return [action for act in self.acts for action in act]

    @property
    def summary(self) -> str:
        """In the past tense only if it was done."""
        first = self.acts[0][-1]
        said = as_done(first.summary) if first.outcome == "applied" else first.summary
        return said if len(self.acts) == 1 else and_more(said, len(self.acts))


def group_actions(actions: Iterable[Action]) -> list[ActionGroup]:
    kinds: dict[tuple[str, str], list[list[Action]]] = {}
    acts = as_acts(actions)
    for act in acts:
        kinds.setdefault((act[-1].outcome, act[-1].remedy), []).append(act)
    groups = []
    for act in acts:
        some = kinds[act[-1].outcome, act[-1].remedy]
        if len(some) < FEWEST or act is some[0]:
            groups.append(ActionGroup([act] if len(some) < FEWEST else some))
    return groups


def and_more(summary: str, count: int) -> str:
    """For `count` changes, of which this is the first."""
    return f"{summary.removesuffix('.')}, and {count - 1:,} more like it ({count:,} in all)."


def _more_like_it(count: int) -> str:
    return f"There {'is' if count == 1 else 'are'} {count:,} more like it."


def _common_folder(places: Sequence[str]) -> str:
    is_mixed = len({os.path.isabs(place) for place in places}) > 1
    return "" if is_mixed else os.path.commonpath([os.path.dirname(place) for place in places]).rstrip("/")
