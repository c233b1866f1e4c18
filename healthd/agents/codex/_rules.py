"""What Codex 0.177.3 has against a file of rules. Any fault in one stops it."""

from collections.abc import Iterator
from typing import Any

from healthd.key_tables.starlark import COMPUTED, NotStarlark, calls_in
from healthd.key_tables.wording import either
from healthd.model.complaint import Complaint, Effect

MAX_CHARACTERS = 256 * 1024

# Each function's parameters in order, and how many of them are required.
_FUNCTIONS: dict[str, tuple[dict[str, type], int]] = {
    "prefix_rule": (
        {
            "pattern": list,
            "decision": str,
            "match": list,
            "not_match": list,
            "justification": str,
            "canonical_matching": bool,
        },
        1,
    ),
    "network_rule": ({"host": str, "protocol": str, "decision": str, "justification": str}, 3),
    "host_executable": ({"name": str, "paths": list}, 2),
}
_CALLED = {list: "a list", str: "text", bool: "True or False"}
_DECISIONS = ("allow", "prompt", "forbidden")
_PROTOCOLS = ("http", "https", "socks5_tcp", "socks5_udp")
_CHOICES = {
    ("prefix_rule", "decision"): (_DECISIONS, ()),
    ("network_rule", "decision"): (_DECISIONS, ("deny",)),
    ("network_rule", "protocol"): (_PROTOCOLS, ("https_connect", "http-connect")),
}


def complaints_about(text: str) -> list[Complaint]:
    """Only what is sure without evaluating anything. Each `problem` follows the line's number."""
    if len(text) > MAX_CHARACTERS:
        return [Complaint((), f"is longer than the {MAX_CHARACTERS:,} characters that healthd checks", Effect.UNSURE)]
    try:
        calls = calls_in(text, _FUNCTIONS)
    except NotStarlark as fault:
        return [Complaint((), fault.problem, Effect.STOPS, line=fault.line)]
    except RecursionError:
        return [Complaint((), "is more intricate than healthd can check", Effect.UNSURE)]
    problems = ((line, next(_problems(*call), "")) for line, *call in calls)
    return [Complaint((), problem, Effect.STOPS, line=line) for line, problem in problems if problem]


def _problems(function: Any, in_order: Any, named: Any) -> Iterator[str]:
    """Only the first is of use, since each check relies on those before it."""
    parameters, required = _FUNCTIONS[function]
    given = dict(zip(parameters, in_order, strict=False))
    if len(in_order) > len(parameters) or named.keys() - parameters.keys():
        yield f"gives {function} an argument that is not {either(list(parameters))}"
    if given.keys() & named.keys():
        yield "gives one argument twice"
    given |= named
    yield from (f"calls {function} with no {name}" for name in list(parameters)[:required] if name not in given)
    known = {name: value for name, value in given.items() if value is not COMPUTED}
    for name, value in known.items():
        if not isinstance(value, parameters[name]):
            yield f"must give {name} as {_CALLED[parameters[name]]}"
        choices, aliases = _CHOICES.get((function, name), ((), ()))
        if choices and value not in choices + aliases:
            yield f"must give {name} as " + either([f'"{choice}"' for choice in choices])
    if not known.get("justification", "none").strip():
        yield "has an empty justification"
    if "*" in known.get("host", "") or "://" in known.get("host", ""):
        yield "must give host as one host's name, with no wildcard or scheme"
    if "pattern" in known:
        yield from _pattern_problems(known, is_literal="canonical_matching" not in given)


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(one is COMPUTED or isinstance(one, str) for one in value)


def _pattern_problems(given: dict[str, Any], is_literal: bool) -> Iterator[str]:
    pattern = [part if isinstance(part, list) else [part] for part in given["pattern"]]
    if not pattern:
        yield "has an empty pattern"
    if not all(map(_is_words, pattern)):
        yield "must give each part of the pattern as text, or as a list of texts that is not empty"
    for name, should_match in (("match", True), ("not_match", False)):
        for example in given.get(name, ()):
            words = _split(example) if isinstance(example, str) else example
            if words is COMPUTED:
                continue
            if not _is_words(words):
                yield f"must give each example in {name} as a command, or as a list of its words"
            if is_literal and _matches(pattern, words) is (not should_match):
                yield f"has an example in {name} that its pattern {'does not match' if should_match else 'matches'}"


def _split(command: str) -> Any:
    import shlex

    # Splitters differ over comments and escapes, and Python's is slow on a long word.
    if "#" in command or "\\" in command or "\r" in command or len(command) > 2000:
        return COMPUTED
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _matches(pattern: list[list[Any]], words: list[Any]) -> bool | None:
    """None if that is not sure. A program's path may match its bare name."""
    pairs = list(zip(pattern, words, strict=False))
    if any(word is COMPUTED or COMPUTED in part or "\\" in word for part, word in pairs) or "/" in words[0]:
        return None
    return len(words) >= len(pattern) and all(word in part for part, word in pairs)
