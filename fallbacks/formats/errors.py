"""Why a document could not be read."""


class ParseError(ValueError):
    """The document's owner would reject it. `line` and `column` count from 1."""

    def __init__(self, reason: str, line: int = 1, column: int = 1) -> None:
        super().__init__(f"line {line}, column {column}: {reason}")
        self.reason = reason
        self.line = line
        self.column = column

    @classmethod
    def at(cls, reason: str, text: str, offset: int) -> "ParseError":
        end = "\n" if "\n" in text else "\r"
        return cls(reason, text.count(end, 0, offset) + 1, offset - text.rfind(end, 0, offset))


class LimitError(ValueError):
    """The document is past a stated limit, so it was not judged at all."""
