"""What Codex has against a file of rules, which is Starlark. Nothing in it is evaluated."""

from healthd.model.complaint import Complaint, Effect


def complaints_about(text: str) -> list[Complaint]:
    import ast

    try:
        ast.parse(text[:1_000_000])
    except SyntaxError as error:
        return [Complaint((), "does not parse", Effect.STOPS, line=error.lineno)]
    except (ValueError, RecursionError, MemoryError):
        pass
    return []
