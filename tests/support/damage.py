"""Seeded documents in every format, seeded damage, and a score for what comes back."""

import functools
import itertools
import json
import random
import re

import tomlkit
import yaml

from fallbacks import parse

FORMATS = ("json", "json-minified", "jsonc", "json5", "jsonl", "yaml", "toml", "front-matter", "fenced-yaml")
KINDS = ("cut", "nul", "garbage", "line")
_WORDS = ["alpha", "café", "日本語", "build step", "a, b", "x: y", "{z}", "Łódź", "deploy", "review"]


def document(rng):
    """Every value holds a number of its own, by which its text can be found."""
    numbers = iter(rng.sample(range(100_000, 999_999), 2000))

    def value():
        return rng.choice([int, lambda n: f"{rng.choice(_WORDS)} {n}"])(next(numbers))

    def record():
        return {"id": next(numbers), "name": value(), "command": value(), "args": [value(), value()], "port": value()}

    names = (f"{word}_{rng.randrange(16**4):x}" for word in itertools.cycle(["cache", "ui", "server", "limits"]))
    shapes = [
        value,
        lambda: {next(names): value() for _ in range(rng.randint(2, 8))},
        lambda: {next(names): record() for _ in range(rng.randint(2, 5))},
        lambda: [record() for _ in range(rng.randint(2, 5))],
    ]
    return {next(names): shapes[number % 4]() for number in range(16)}


def spell(value, name):
    """The text of a document, and its format."""
    pretty = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    block = lambda: yaml.safe_dump(value, sort_keys=False, allow_unicode=True)  # noqa: E731
    text = {
        "json": lambda: pretty,
        "json-minified": lambda: json.dumps(value, separators=(",", ":"), ensure_ascii=False),
        "jsonc": lambda: "// Settings\n" + re.sub(r'(?m)^  "ui', '  // Looks\n  "ui', pretty),
        "json5": lambda: re.sub(r'(?m)^( *)"(\w+)":', r"\1\2:", pretty),
        "jsonl": lambda: "".join(
            json.dumps({"key": k, "value": v}, ensure_ascii=False) + "\n" for k, v in value.items()
        ),
        "yaml": block,
        "toml": lambda: tomlkit.dumps(value),
        "front-matter": lambda: f"---\n{block()}---\n\n# Notes\n\nSome prose.\n",
        "fenced-yaml": lambda: f"# State\n\n```yaml\n{block()}```\n\nSome prose.\n",
    }[name]()
    return text.encode(), name.removesuffix("-minified")


def damage(rng, data, kind):
    """The damaged bytes, and the span of the original that is gone."""
    start = rng.randrange(1, len(data))
    end = min(len(data), start + rng.randint(1, 64))
    if kind == "cut":
        return data[:start], (start, len(data))
    if kind == "line":
        start, end = data.rfind(b"\n", 0, start) + 1, data.index(b"\n", start)
        return data[:start] + b"@@ <broken> line" + data[end:], (start, end)
    filler = bytes(end - start) if kind == "nul" else rng.randbytes(end - start)
    return data[:start] + filler + data[end:], (start, end)


def leaves(value, path=()):
    """A list's items move up when one is lost, so a path has no indices. Each record's values are checked as one."""
    if isinstance(value, dict | list):
        for key, one in value.items() if isinstance(value, dict) else ((None, one) for one in value):
            yield from leaves(one, (*path, key))
    else:
        yield path, value


def _records(value):
    if isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            if isinstance(value, list) and isinstance(one, dict):
                yield set(leaves(one))
            yield from _records(one)


@functools.lru_cache(maxsize=1)
def _truth(data, format):
    """A document's value, the span of each leaf, and its records. Many trials in a row have the same one."""
    original = parse(data, format)
    spelt = {leaf: str(leaf[1]).encode() for leaf in leaves(original)}
    spans = {leaf: (data.find(text), data.find(text) + len(text)) for leaf, text in spelt.items()}
    return original, spans, list(_records(original))


def score(data, format, span, recovered):
    """How many values are intact, how many of those came back, and the wrong ones."""
    original, spans, known = _truth(data, format)
    if format == "jsonl":
        ends = list(itertools.accumulate(len(line) + 1 for line in data.split(b"\n")[:-1]))
        whole = [one for one, a, b in zip(original, [0, *ends], ends, strict=False) if b - 1 <= span[0] or a >= span[1]]
        return len(whole), sum(one in recovered for one in whole), [one for one in recovered if one not in original]
    got, in_records = set(leaves(recovered or {})), set().union(*known)
    intact = {leaf for leaf, (start, end) in spans.items() if end < span[0] or start > span[1]}
    mixed = [one for one in _records(recovered) if one <= in_records and not any(one <= k for k in known)]
    return len(intact), len(intact & got), [*(got - spans.keys()), *mixed]


def trials(name, kind, count):
    """Damaged documents that no longer parse: the original, its format, the damaged bytes and the span."""
    from fallbacks.formats import parses

    rng = random.Random(f"{name} {kind}")
    for number in range(0 if (name, kind) == ("json-minified", "line") else count):
        if number % 10 == 0:
            data, format = spell(document(rng), name)
        damaged, span = damage(rng, data, kind)
        if not parses(damaged, format):
            yield data, format, damaged, span
