"""The arguments of each route, and how they are read from a request. The OpenAPI description uses them too."""

import json
from typing import Any, Literal, Self
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from healthd.errors import HealthdError
from healthd.model.validation import problems_in

_LARGEST_ID = 2**62
_TIME = "ISO 8601, or an age such as 90m, 2h, 3d or yesterday."
_VERSION = "One of the versions that /history lists for `path`."


class Nothing(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="after")
    def _refuse_nul(self) -> Self:
        texts = (text for value in vars(self).values() for text in (value if isinstance(value, list) else [value]))
        if any("\0" in text for text in texts if isinstance(text, str)):
            raise ValueError("a path cannot hold a NUL")
        return self


class Place(Nothing):
    workspace: str | None = Field(default=None, description="One of the daemon's. Optional when it has one.")
    scope: Literal["workspace", "home"] | None = Field(
        default=None, description="The workspace alone, or the user's home alone. By default it is both."
    )

    @model_validator(mode="after")
    def _refuse_two_places(self) -> Self:
        if self.workspace and self.scope == "home":
            raise ValueError("the home has no workspace")
        return self


class Recover(Place):
    dry_run: bool = Field(default=False, description="Show what would change, with diffs, and change nothing.")
    yes: bool = Field(default=False, description="Consent to each recommended remedy.")
    only: list[str] = Field(
        default_factory=list, max_length=1000, description="Treat only these finding codes or paths."
    )
    remedy: str = Field(default="", description="Use this remedy alone, even if it is an alternative.")
    seen: list[str] = Field(
        default_factory=list, description="The `fingerprint`s of a dry run's actions. Any other asks."
    )


class History(Place):
    path: str | None = Field(default=None, description="A file or folder. For a file, its versions are listed too.")
    limit: int = Field(default=50, ge=1, le=10_000)
    edits: bool = Field(default=True, description="Without them it is quicker, for a client that polls.")
    by_act: bool = Field(
        default=False,
        description="A large change set is one repair, with `changes`; `told` is its summary in the past tense.",
    )


class Diff(Place):
    id: int | None = Field(default=None, ge=1, le=_LARGEST_ID, description="A change, as /history lists it.")
    path: str | None = Field(default=None, description="A file or folder to compare with its past.")
    since: str | None = Field(default=None, description=f"{_TIME} By default, a day ago.")
    version: int | None = Field(default=None, ge=1, le=_LARGEST_ID, description=_VERSION)
    diffs: bool = Field(default=True, description="Without them it is quicker, and each change has only a `summary`.")

    @model_validator(mode="after")
    def _refuse_a_mix(self) -> Self:
        if self.id and (self.path, self.since, self.version) != (None, None, None):
            raise ValueError("id goes with no path, since or version")
        return self


class Restore(Place):
    path: str = Field(description="A file or folder.")
    at: str | None = Field(default=None, description=f"{_TIME} By default, what it last held.")
    version: int | None = Field(default=None, ge=1, le=_LARGEST_ID, description=_VERSION)
    dry_run: bool = Field(default=False, description="Show what would change, with diffs, and change nothing.")
    seen: list[str] = Field(
        default_factory=list, description="The `fingerprint` of a dry run's actions. Refused if the plan has changed."
    )

    @model_validator(mode="after")
    def _refuse_both(self) -> Self:
        if self.at is not None and self.version:
            raise ValueError("give at or version, not both")
        return self


class Undo(Place):
    id: int | None = Field(default=None, ge=1, le=_LARGEST_ID, description="By default, the latest change set.")
    force: bool = Field(default=False, description="Replace the file even if it has been edited since.")
    whole: bool = Field(default=False, description="With `id`, take back the rest of its change set too.")


class Reopen(Place):
    path: str = Field(description="A file or folder, as `GET /accept` lists it.")


class Accept(Place):
    path: str = Field(description="A file or folder.")
    seen: list[str] = Field(
        default_factory=list, description="The `fingerprint`s of its findings. Refused if they have changed."
    )


class Ticket(Nothing):
    ticket: str


def read_arguments(model: type[Nothing], query: str, body: bytes) -> Nothing:
    """From the query and a JSON body. `query` is as WSGI gives it."""
    given: dict[str, Any] = {}
    types = {name: field.annotation for name, field in model.model_fields.items()}
    query = query.encode("latin-1").decode(errors="surrogateescape")
    for name, value in parse_qsl(query, keep_blank_values=True, errors="surrogateescape"):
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
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise _bad(problems_in(error, "argument")) from None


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
