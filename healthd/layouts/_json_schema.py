"""A user's JSON Schema as a validator.

It runs in a child, with a time limit: a cloned repository's schema may hold a pattern that never ends, and Python's
regular expressions would stop the whole daemon with it. No reference is ever fetched.
"""

import datetime
import functools
import json
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fallbacks.formats import LimitError
from healthd.model import Content, Validator, sha_of
from healthd.system.child import LingeringChild

_CPU_SECONDS = 5
_MOST_FILES = 100
_MOST_REMEMBERED = 4096
_LONGEST_SAID = 200
_CHILD = LingeringChild()
_ANSWERS: dict[tuple[str, str], str | None] = {}
"""By the digests of schema and content. None is for a check that passed the time limit."""


@dataclass(frozen=True)
class Schema:
    digest: str
    documents: str = field(compare=False, repr=False)
    """JSON: the schema and then the files that it refers to, each under its URI."""

    @classmethod
    def read(cls, path: Path, document_at: Callable[[Path], Any]) -> "Schema | None":
        """`document_at` gives None for a file that cannot be had."""
        documents: dict[str, Any] = {}
        waiting = [path]
        while waiting and len(documents) < _MOST_FILES:
            uri = (file := waiting.pop()).as_uri()
            if uri not in documents and (document := document_at(file)) is not None:
                documents[uri] = _as_json(document)
                targets = (urllib.parse.urlsplit(urllib.parse.urljoin(uri, one)) for one in _references(document))
                waiting += {Path(urllib.parse.unquote(one.path)) for one in targets if one.scheme == "file"}
        text = json.dumps(documents)
        return cls(sha_of(text.encode()), text) if documents else None

    @property
    def validator(self) -> Validator:
        return Validator(self._fault, version=self.digest)

    def problem(self) -> str:
        """Why it cannot be used, to follow its name."""
        try:
            return self._ask("", lambda: functools.partial(_problem_in, self.documents))
        except LimitError as error:
            return f"is {error}"

    def _fault(self, content: Content) -> str:
        if self.problem():
            return ""
        key = sha_of(content.data) + type(content.value).__name__
        return self._ask(key, lambda: functools.partial(_fault_in, self.documents, _as_json(content.value)))

    def _ask(self, key: str, work: Callable[[], Callable[[], str]]) -> str:
        if (answer := _ANSWERS.get((self.digest, key), ...)) is ...:
            try:
                answer = _CHILD.call(work(), _CPU_SECONDS)
            except TimeoutError:
                answer = None
            except OSError as error:
                raise LimitError(f"beyond the schema's checker, which {error}") from None
            if len(_ANSWERS) >= _MOST_REMEMBERED:
                _ANSWERS.clear()
            _ANSWERS[self.digest, key] = answer
        if answer is None:
            raise LimitError(f"past the limit of {_CPU_SECONDS} s for a check against a schema")
        return answer


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(reference := value.get("$ref"), str) and "[" not in reference:
        yield reference
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _references(inner)


def _as_json(value: Any) -> Any:
    """YAML and TOML have dates, and keys that are no strings. A schema knows them as JSON would spell them."""
    if isinstance(value, dict):
        return {_as_key(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_as_json(inner) for inner in value]
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value


def _as_key(key: Any) -> str:
    return plain if isinstance(plain := _as_json(key), str) else json.dumps(plain, default=str)


# What follows runs in the child.


def _problem_in(documents: str) -> str:
    from jsonschema import SchemaError
    from referencing.exceptions import Unresolvable

    try:
        _checker(documents)
    except SchemaError as error:
        return f"is no valid JSON Schema: {_place(error)} is wrong"
    except Unresolvable as error:
        return f"refers to {error.ref[:_LONGEST_SAID]}, which is not in the workspace"
    except Exception as error:
        return f"is no valid JSON Schema: {type(error).__name__}"
    return ""


def _fault_in(documents: str, value: Any) -> str:
    from jsonschema.exceptions import best_match

    if (error := best_match(_checker(documents).iter_errors(value))) is None:
        return ""
    # The library's own sentence quotes the value, which may be a secret.
    if error.validator in ("required", "additionalProperties", "unevaluatedProperties"):
        said = error.message if not error.path else f"in {_place(error)}, {error.message}"
    else:
        rule = json.dumps({error.validator: error.validator_value}, ensure_ascii=False)[1:-1]
        said = f"{_place(error)} " + (f"breaks the rule {rule}" if error.validator else "is not allowed")
    return f"fails its schema: {said[:_LONGEST_SAID]}"


def _place(error: Any) -> str:
    return f"`{error.json_path.removeprefix('$').removeprefix('.')}`" if error.absolute_path else "the whole"


@functools.lru_cache(16)
def _checker(documents: str) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012, specification_with

    schemas = json.loads(documents)
    uri, first = next(iter(schemas.items()))
    kind = validators.validator_for(first, Draft202012Validator) if isinstance(first, dict) else Draft202012Validator
    resources = {}
    for name, schema in schemas.items():
        own = validators.validator_for(schema, kind) if isinstance(schema, dict) else kind
        own.check_schema(schema)
        resources[name] = specification_with(own.META_SCHEMA["$schema"], DRAFT202012).create_resource(schema)
    registry: Any = Registry().with_resources(resources.items())
    for name, resource in resources.items():
        _follow(resource, registry.resolver(name))
    checker = kind({"$ref": uri}, registry=registry)
    # A schema that only refers to itself fails on anything.
    checker.is_valid({})
    return checker


def _follow(resource: Any, resolver: Any) -> None:
    """Raises Unresolvable now, rather than for whichever file first reaches a reference."""
    resolver = resolver.in_subresource(resource)
    reference = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
    if isinstance(reference, str) and urllib.parse.urlsplit(reference).hostname != "json-schema.org":
        resolver.lookup(reference)
    for inner in resource.subresources():
        _follow(inner, resolver)
