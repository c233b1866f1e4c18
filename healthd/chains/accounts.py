"""Account tokens are never brought back: their owner may have signed out on purpose."""

import json
from collections.abc import Iterator
from dataclasses import replace

from fallbacks.chain import Candidate
from fallbacks.editing import remove_value, set_value
from fallbacks.formats import parse_or_none
from healthd.documents import at
from healthd.model import Resource
from healthd.redact import mask


def without_accounts(resource: Resource, candidate: Candidate, present: bytes) -> Candidate:
    """A whole copy, less each account token that the `present` bytes do not still hold. A newer sign-in stays."""
    if not resource.traits.account_keys:
        return candidate
    document = parse_or_none(candidate.data, resource.format)
    data, left_out = candidate.data, []
    # Not a server's token: the copy's entry of that name may lead to another host.
    own = [name for name in resource.traits.account_keys if "." not in name and json.dumps(name).encode() in present]
    now = parse_or_none(present, resource.format) if own and isinstance(document, dict) else None
    newer = {name: value for name in own if _tokens(name, value := at(now, name)) and value != at(document, name)}
    for name, value in newer.items():
        data = set_value(data, resource.format, [name], value)
    for keys, value in (one for name in resource.traits.account_keys for one in _found(document, name.split("."))):
        if keys[0] not in newer and any(
            json.dumps(token).encode() not in present for token in _tokens(keys[-1], value)
        ):
            data = remove_value(data, resource.format, keys)
            left_out.append(f"the account token in {'.'.join(keys)}; sign in again")
    return replace(candidate, data=data, lost=(*candidate.lost, *left_out)) if left_out or newer else candidate


def _found(value: object, pattern: list[str]) -> Iterator[tuple[list[str], object]]:
    if not pattern:
        yield [], value
    elif isinstance(value, dict):
        for key in (key for key in value if pattern[0] in ("*", key)):
            yield from (([key, *keys], inner) for keys, inner in _found(value[key], pattern[1:]))


def _tokens(key: str, value: object, *, is_top: bool = True) -> list[str]:
    """A profile with a name and an address alone signs nobody in."""
    if isinstance(value, dict):
        return [token for name, inner in value.items() for token in _tokens(name, inner, is_top=False)]
    if isinstance(value, list):
        return [token for inner in value for token in _tokens(key, inner, is_top=is_top)]
    pair = json.dumps({key: value}, default=str)
    return [value] if isinstance(value, str) and value and (is_top or mask(pair) != pair) else []
