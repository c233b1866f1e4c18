"""A config is valid and about as large as it was, but lost something: to a placeholder, or to a stale rewrite."""

import functools
import itertools
import time
from collections.abc import Iterable, Iterator
from typing import Any

from fallbacks.editing.paths import MISSING
from fallbacks.formats import parse_or_none
from healthd.chains.copies import own_backups
from healthd.checks.integrity.case import Case
from healthd.probes.files import read_state
from healthd.redact import printable
from healthd.store import Version
from healthd.workspace import losses, placeholders, rewrites
from healthd.workspace.differences import Sort

_MOST_BYTES_SEARCHED = 64 * 2**20


def find_redaction(case: Case, earlier: bytes | None, suspects: list[Version]) -> losses.Redaction | None:
    """`earlier` is what its last values are in. Without it, only an agent's own sentinel counts."""
    resource, data = case.resource, case.state.data
    if not earlier and not losses.has_sentinel(data):
        return None
    parsed = functools.partial(parse_or_none, format=resource.format)
    copies = itertools.chain((one for _, one in _documents(case, suspects)), map(parsed, [earlier])) if earlier else ()
    found = placeholders.redacted_in(parsed(data), copies, _all_copies(case))
    found = [one for one in found if one.keys and not any(losses.is_disposable(resource, key) for key in one.keys)]
    if not found:
        return None
    from fallbacks.merging.documents import with_values

    accounts = [one for one in found if one.keys[0] in resource.traits.account_keys]
    known = [one for one in found if one.real is not MISSING and one not in accounts]
    # From the end, since taking an item out of a list moves those after it.
    edits = [*known, *((one.keys, MISSING) for one in reversed(accounts))]
    return losses.Redaction(
        with_values(data, resource.format, edits),
        _names(known),
        _names(accounts),
        _names(one for one in found if one not in known and one not in accounts),
    )


def find_rewrite(case: Case, step: losses.Comparison, suspects: list[Version]) -> rewrites.Rewrite | None:
    """`suspects` are the suspected wipes since the last good copy, newest first."""
    traits, was = case.resource.traits, step.earlier
    if not isinstance(was, dict):
        return None
    older, nearby = functools.partial(_older, case, was), functools.partial(_nearby, case)
    for _, first in _documents(case, suspects[-1:]):
        rewrite = rewrites.rewrite_of(traits, was, first, older, nearby)
        if rewrite and (left := rewrites.still_lost(traits, rewrite, was, step.present)):
            return left
    return rewrites.rewrite_of(traits, was, step.present, older, nearby)


def describe(rewrite: rewrites.Rewrite) -> str:
    went = losses.some(list(dict.fromkeys(one.name for one in rewrite.lost)))
    if (version := rewrite.back_to) is None:
        sorts = {one.sort for one in rewrite.lost}
        names = {Sort.HOOK: "hooks", Sort.DENY_RULE: "deny rules"}
        what = " and ".join(name for sort, name in names.items() if sort in sorts)
        return f"has lost {len(rewrite.lost):,} {what} in one write: {went}"
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(version.at))
    how = "set" if any(not one.is_loss and one.sort is Sort.SETTING for one in rewrite.lost) else "added"
    return f"has gone back to an older version ({version.id}, of {when}), and lost what was {how} since: {went}"


def _names(found: Iterable[placeholders.Redacted]) -> list[str]:
    return [printable(".".join(map(str, one.keys))) for one in found]


def _older(case: Case, was: Any) -> Iterator[tuple[Version, Any]]:
    good = [one for one in case.scope.store.versions.of(case.resource.path) if one.good]
    return (pair for pair in _documents(case, good[1:]) if pair[1] != was)


def _all_copies(case: Case) -> Iterator[Any]:
    yield from (one for _, one in _documents(case, case.scope.store.versions.of(case.resource.path)))
    for path in own_backups(case.resource):
        yield parse_or_none(read_state(path, follow=False).data, case.resource.format)


def _documents(case: Case, versions: list[Version]) -> Iterator[tuple[Version, Any]]:
    searched = 0
    for version in versions:
        if (searched := searched + version.size) > _MOST_BYTES_SEARCHED:
            return
        document = parse_or_none(case.scope.store.versions.read(version.sha) or b"", case.resource.format)
        if isinstance(document, dict):
            yield version, document


def _nearby(case: Case) -> Iterator[Any]:
    """The other layers of the same settings, such as the local ones."""
    resource = case.resource
    for other in case.scope.inventory.of_role(resource.role) if resource.traits.key_sections else ():
        is_a_layer = other.path.parent == resource.path.parent and other.path != resource.path
        if is_a_layer and set(other.traits.key_sections) & set(resource.traits.key_sections):
            document = parse_or_none(read_state(other.path).data, other.format)
            yield document if isinstance(document, dict) else {}
