"""Frozen dataclasses that pydantic can validate and describe, but that do not import it.

pydantic costs a process 9 MiB and a third of `diagnose`'s time, so it is loaded only to validate.
"""

import copy
import dataclasses
import functools
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, dataclass_transform

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T", bound="Table")
_PROBLEMS_NAMED = 5
_adapters: "dict[type, TypeAdapter[Any]]" = {}


def field(*, default: Any = dataclasses.MISSING, **facts: Any) -> Any:
    """`facts` are those of pydantic's Field, such as `description` and `ge`."""
    if isinstance(default, (list, dict)):
        return dataclasses.field(default_factory=functools.partial(copy.copy, default), metadata=facts)
    return dataclasses.field(default=default, metadata=facts)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class Table:
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    def __init_subclass__(cls) -> None:
        # Without a docstring, dataclass would spend time making one from the signature.
        cls.__doc__ = cls.__doc__ or " "
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)


def adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def validated(kind: type[T], given: object, under: str = "", noun: str = "argument") -> T | str:
    """`given` as a `kind`, or what is wrong with it. `under` is the key that it was found under."""
    from pydantic import ValidationError

    try:
        table: T = adapter(kind).validate_python(given)
    except ValidationError as error:
        return "; ".join(
            f"{'.'.join(filter(None, map(str, (under, *problem['loc']))))}: ".removeprefix(": ")
            + (f"no such {noun}" if problem["type"] == "unexpected_keyword_argument" else problem["msg"])
            for problem in error.errors()[:_PROBLEMS_NAMED]
        )
    return table
