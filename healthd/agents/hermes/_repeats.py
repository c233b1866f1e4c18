"""Of a key that its config has twice, Hermes takes the last. Most readers of YAML refuse the file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, LimitError, ParseError, parse
from healthd.layouts.load_limits import Cut, text_of
from healthd.probes.files import read_state
from healthd.redact import mask


def read(data: bytes) -> Any:
    """Raises ParseError."""
    try:
        return parse(data, Format.YAML)
    except ParseError as error:
        # PyYAML sets no limit on what merge keys expand to.
        if "repeated" in str(error) and b"<<" not in data:
            import yaml

            with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
                return yaml.safe_load(data)
        raise


def hidden(path: Path) -> Iterator[Cut]:
    data = read_state(path).data
    try:
        parse(data, Format.YAML)
    except LimitError:
        return
    except ParseError as error:
        with contextlib.suppress(ParseError):
            read(data)
            yield from _hidden_by(path, text_of(data), error.line)


def _hidden_by(path: Path, text: str, line: int) -> Iterator[Cut]:
    """The first value that a key on that line hides."""
    import yaml

    waiting, seen = [yaml.compose(text, yaml.SafeLoader)], set()
    for node in waiting:
        if node is None or id(node) in seen or isinstance(node, yaml.ScalarNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
            continue
        spans: dict[str, tuple[int, int]] = {}
        for key, value in node.value:
            if (name := str(key.value)) in spans and key.start_mark.line + 1 == line:
                limit = f"has `{mask(name)}` again on line {line:,}, and Hermes reads only the last"
                impact = "Hermes runs without the settings in those lines."
                # A comment is no heading.
                yield Cut(
                    path, text.replace("#", " "), *spans[name], limit, "Join the two in an editor.", impact=impact
                )
                return
            spans[name] = key.start_mark.index, value.end_mark.index
            waiting.append(value)
