"""What requests may say. The OpenAPI description is made from these."""

import dataclasses
import json
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from healthd.errors import HealthdError
from healthd.model.table import Table, field, validated

_LARGEST_ID = 2**62


class Nothing(Table):
    def __post_init__(self) -> None:
        texts = (text for value in vars(self).values() for text in (value if isinstance(value, list) else [value]))
        if any("\0" in text for text in texts if isinstance(text, str)):
            raise ValueError("a path cannot hold a NUL")


class Place(Nothing):
    workspace: str | None = field(default=None, description="One of the daemon's. Optional when it has one.")


class Recover(Place):
    dry_run: bool = field(default=False, description="Show what would change, with diffs, and change nothing.")
    yes: bool = field(default=False, description="Consent to each recommended remedy.")
    only: list[str] = field(default=[], max_length=1000, description="Treat only these finding codes or paths.")
    remedy: str = field(default="", description="Use this remedy alone, even if it is an alternative.")
    seen: list[str] = field(default=[], description="The `fingerprint`s of a dry run's actions. Any other asks.")


class History(Place):
    path: str | None = field(default=None, description="A file or folder. For a file, its versions are listed too.")
    limit: int = field(default=50, ge=1, le=10_000)


class Diff(Place):
    id: int = field(ge=1, le=_LARGEST_ID, description="A change, as /history lists it.")


class Undo(Place):
    id: int | None = field(default=None, ge=1, le=_LARGEST_ID, description="By default, the latest change set.")
    force: bool = field(default=False, description="Replace the file even if it has been edited since.")


class Accept(Place):
    path: str = field(description="A file or folder.")
    seen: list[str] = field(default=[], description="The `fingerprint`s of its findings. Refused if they have changed.")


class Ticket(Nothing):
    ticket: str


A = TypeVar("A", bound=Nothing)


def read_arguments(model: type[A], query: str, body: bytes) -> A:
    """From the query and a JSON body. `query` is as WSGI gives it."""
    given: dict[str, Any] = {}
    types = {one.name: one.type for one in dataclasses.fields(model)}
    for name, value in parse_qsl(
        query.encode("latin-1").decode(errors="surrogateescape"), True, errors="surrogateescape"
    ):
        if types.get(name) == list[str]:
            given.setdefault(name, []).append(value)
        elif given.setdefault(name, value) != value:
            raise _bad(f"{name} is given twice")
    for name, value in _object_in(body).items():
        if name in given:
            raise _bad(f"{name} is given twice")
        # Only `true` itself is consent.
        if name in types and (types[name] is bool) != isinstance(value, bool):
            raise _bad(f"{name} {'cannot' if isinstance(value, bool) else 'must'} be true or false")
        given[name] = value
    # A daemon that is only scraped never loads pydantic.
    arguments = validated(model, given) if given or types else model()
    if isinstance(arguments, str):
        raise _bad(arguments)
    return arguments


def _object_in(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body) if body.strip() else {}
    except (ValueError, RecursionError) as error:
        raise _bad(f"the body is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise _bad("the body is not a JSON object")
    return value


def _bad(why: str) -> HealthdError:
    return HealthdError("usage", f"Bad request: {why}.")
