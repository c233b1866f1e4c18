"""Say in words why pydantic refused what a user gave."""

from pydantic import ValidationError

_PROBLEMS_NAMED = 5


def problems_in(error: ValidationError, noun: str) -> str:
    """`noun` is what a key is called there, such as "setting"."""
    problems = []
    for problem in error.errors()[:_PROBLEMS_NAMED]:
        key = ".".join(map(str, problem["loc"]))
        why = f"no such {noun}" if problem["type"] == "extra_forbidden" else problem["msg"]
        problems.append(f"{key}: {why}" if key else why)
    return "; ".join(problems)
