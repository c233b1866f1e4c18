"""The formats, and which one a file's name implies."""

from enum import StrEnum


class Format(StrEnum):
    JSON = "json"
    JSONC = "jsonc"
    JSON5 = "json5"
    JSONL = "jsonl"
    YAML = "yaml"
    TOML = "toml"
    FRONT_MATTER = "front-matter"
    FENCED_YAML = "fenced-yaml"
    CSV = "csv"
    TEXT = "text"
    BINARY = "binary"


JSON_FAMILY = (Format.JSON, Format.JSONC, Format.JSON5)
MARKDOWN = (Format.FRONT_MATTER, Format.FENCED_YAML)
PROSE = (Format.TEXT, Format.CSV, *MARKDOWN)
"""Their owners put up with bytes that are not UTF-8."""

_BY_EXTENSION = {
    "json": Format.JSON,
    "jsonc": Format.JSONC,
    "json5": Format.JSON5,
    "jsonl": Format.JSONL,
    "ndjson": Format.JSONL,
    "yaml": Format.YAML,
    "yml": Format.YAML,
    "toml": Format.TOML,
    "csv": Format.CSV,
    **dict.fromkeys(("md", "markdown", "txt", "py", "sh", "js", "html", "xml", "cfg", "ini"), Format.TEXT),
}


def format_for(name: str, data: bytes | None = None) -> Format:
    """The format of a file called `name`.

    Markdown is plain text, unless `data` is given: then it is read for the YAML that it holds.
    """
    extension = name.rpartition(".")[2].lower()
    if data is not None and extension in ("md", "markdown"):
        has_front_matter = data[:16].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").startswith(b"---")
        return Format.FRONT_MATTER if has_front_matter else Format.FENCED_YAML
    return _BY_EXTENSION.get(extension, Format.BINARY)
