"""What requests may say. The OpenAPI description is made from these."""

import json
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from healthd.errors import HealthdError


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("a path cannot hold a NUL")
    return text


Text = Annotated[str, AfterValidator(_without_nul)]
Id = Annotated[int, Field(ge=1, le=2**62)]


class Nothing(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Place(Nothing):
    workspace: Text | None = Field(default=None, description="One of the daemon's. Optional when it has one.")


class Recover(Place):
    dry_run: bool = Field(default=False, description="Show what would change, with diffs, and change nothing.")
    yes: bool = Field(default=False, description="Consent to each recommended remedy.")
    only: list[Text] = Field(default=[], max_length=1000, description="Treat only these finding codes or paths.")
    remedy: str = Field(default="", description="Use this remedy alone, even if it is an alternative.")


class History(Place):
    path: Text | None = Field(default=None, description="A file or folder. For a file, its versions are listed too.")
    limit: int = Field(default=50, ge=1, le=10_000)


class Diff(Place):
    id: Id = Field(description="A change, as /history lists it.")


class Undo(Place):
    id: Id | None = Field(default=None, description="By default, the latest change.")
    force: bool = Field(default=False, description="Replace the file even if it has been edited since.")


class Accept(Place):
    path: Text = Field(description="A file or folder.")


class Ticket(Nothing):
    ticket: str


A = TypeVar("A", bound=Nothing)


def read_arguments(model: type[A], query: str, body: bytes) -> A:
    """From the query and a JSON body. `query` is as WSGI gives it."""
    given: dict[str, Any] = {}
    for name, value in parse_qsl(
        query.encode("latin-1").decode(errors="surrogateescape"), True, errors="surrogateescape"
    ):
        if name in model.model_fields and model.model_fields[name].default == []:
            given.setdefault(name, []).append(value)
        elif given.setdefault(name, value) != value:
            raise _bad(f"{name} is given twice")
    for name, value in _object_in(body).items():
        if name in given:
            raise _bad(f"{name} is given twice")
        # Only `true` itself is consent.
        if name in model.model_fields and (model.model_fields[name].annotation is bool) != isinstance(value, bool):
            raise _bad(f"{name} {'cannot' if isinstance(value, bool) else 'must'} be true or false")
        given[name] = value
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise _bad("; ".join(map(_phrase, error.errors()[:5]))) from None


def _object_in(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body) if body.strip() else {}
    except (ValueError, RecursionError) as error:
        raise _bad(f"the body is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise _bad("the body is not a JSON object")
    return value


def _phrase(problem: Any) -> str:
    what = "no such argument" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{'.'.join(map(str, problem['loc']))}: {what}"


def _bad(why: str) -> HealthdError:
    return HealthdError("usage", f"Bad request: {why}.")
