"""Find the guarded file that a name means."""

from collections.abc import Iterable
from typing import NamedTuple

from fallbacks.matching import role_of, spelling, spelling_variant
from healthd.layouts.validators import MAPPING
from healthd.model.resource import Resource, Role
from healthd.workspace.scope import Scope


class Match(NamedTuple):
    scope: Scope
    resource: Resource
    source: str
    """`exact`, `alias` or `similar`."""


def look_up(scopes: Iterable[Scope], role: Role, name: str | None) -> Match | None:
    """The workspace comes before the home, but a spelling variant comes last."""
    matches = [Match(scope, *found) for scope in scopes if (found := _find(scope, role, name))]
    return min(matches, key=lambda match: match.source == "similar", default=None)


def _find(scope: Scope, role: Role, name: str | None) -> tuple[Resource, str] | None:
    known = scope.inventory.of_role(role)
    known.sort(key=lambda one: (not one.traits.minimal, not one.required, MAPPING not in one.traits.validators))
    if not name:
        # The home's files belong to no workspace, so only a name picks one.
        return (known[0], "exact") if known and not scope.is_home else None
    for one in known:
        if name in (one.name, one.path.name, scope.show(one.path), str(one.path)):
            return one, "exact"
    for same in (str.casefold, spelling):
        for one in known:
            if same(name) and same(name) in map(same, one.names[1:]):
                return one, "alias"
    # People say "the prd template" for `prd-tmpl`.
    with_kind = [spelling(name) + word for word in (role, *(["tmpl"] if role is Role.TEMPLATE else []))]
    for one in known:
        if spelling(one.name) in with_kind:
            return one, "alias"
    by_name = {one.name: one for one in reversed(known)}
    if variant := spelling_variant(name, by_name):
        return by_name[variant], "similar"
    if role is Role.PERSONA and (wanted := role_of(name)):
        # A file's own name tells its role better than a title does.
        for names in (slice(1), slice(None)):
            for one in known:
                if role_of(*(one.names or (one.name,))[names]) == wanted:
                    return one, "alias"
        return None
    # One letter turns a person's name into another's, so only the short name and the title may have a typo.
    by_title = {title: one for one in reversed(known) for title in one.names[1:2]}
    variant = spelling_variant(name, by_title)
    return (by_title[variant], "similar") if variant else None
