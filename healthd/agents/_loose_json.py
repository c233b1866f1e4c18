"""JSON with comments, trailing commas and a byte order mark, but nothing else of JSON5.

Such a file is edited as JSON5, and judged by `read`.
"""

import contextlib
import itertools
import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, LimitError, ParseError, parse
from healthd.layouts.survey import Survey
from healthd.probes.files import read_state, signature

FORMAT = Format.JSON5
_COMMENT = rb"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
STRING_OR_COMMENT = rb'"(?:[^"\\\n]++|\\.)*+"?|' + _COMMENT
_TRAILING_COMMA = rb"(?s)(?P<kept>%s|[{\[]\s*+,)|,(?=(?:\s++|%s)*+[}\]])" % (STRING_OR_COMMENT, _COMMENT)


def read(data: bytes) -> Any:
    """Raises ParseError."""
    data = data.removeprefix(BOM_UTF8)
    try:
        return parse(data, Format.JSONC)
    except ParseError:
        return parse(re.sub(_TRAILING_COMMA, lambda found: found["kept"] or b" ", data), Format.JSONC)


def format_of(survey: Survey, path: Path) -> Format:
    """JSONC if its latest sound version is that, since only then are slips such as single quotes mended."""
    if not survey.follows_references or not survey.has(path):
        return FORMAT
    survey.inputs.setdefault(str(path), signature(path))
    for data in itertools.chain([read_state(path).data], survey.earlier_copies(path)):
        with contextlib.suppress(ParseError, LimitError):
            parse(data, Format.JSONC)
            return Format.JSONC
        with contextlib.suppress(ParseError, LimitError):
            read(data)
            return FORMAT
    return Format.JSONC
