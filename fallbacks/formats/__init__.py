"""The one reader of each format. A file is judged as the program that owns it would judge it."""

from fallbacks.formats.errors import LimitError, ParseError
from fallbacks.formats.kinds import JSON_FAMILY, MARKDOWN, PROSE, Format, format_for
from fallbacks.formats.limits import MAX_BYTES, MAX_DEPTH, check_depth, check_json_depth, check_size, too_deep
from fallbacks.formats.readers import (
    STRICT_JSON,
    as_bytes,
    decode_text,
    fault_in,
    parse,
    parse_or_none,
    parse_state,
    parses,
    validate,
)
