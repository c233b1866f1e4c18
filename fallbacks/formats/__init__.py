"""The one reader of each format. A file is judged as the program that owns it would judge it."""

from fallbacks.formats.errors import LimitError, ParseError
from fallbacks.formats.kinds import Format, format_for
from fallbacks.formats.readers import decode_text, parse, parse_or_none, parses

__all__ = ["Format", "LimitError", "ParseError", "decode_text", "format_for", "parse", "parse_or_none", "parses"]
