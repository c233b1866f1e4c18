"""Failures that a user can act on."""


class HealthdError(Exception):
    """A command could not run. `code` is stable, and the message names the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def code_and_message(error: Exception) -> tuple[str, str]:
    """Any failure, as a command, a route or a tool reports it."""
    if isinstance(error, HealthdError):
        return error.code, str(error)
    return "system" if isinstance(error, OSError) else "internal", f"{describe(error)}."


def describe(error: BaseException) -> str:
    """An exception as a phrase for a person."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error) if isinstance(error, HealthdError) else f"{type(error).__name__}: {error}"
