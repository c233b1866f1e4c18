"""Consent comes from a person, through the client's own dialogue. A model's arguments give none."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.types import ClientCapabilities
from pydantic import BaseModel, ConfigDict, Field

from healthd.app.recover import RecoverOptions, recover
from healthd.app.session import Session
from healthd.model import sha_of
from healthd.recovery.consent import Question
from healthd.redact import printable

_MOST_AT_ONCE = 40


class Answer(BaseModel):
    # Some clients accept a form by themselves if it requires nothing.
    model_config = ConfigDict(json_schema_extra={"required": ["consent"]})

    consent: bool = Field(default=False, title="Make these repairs")


class AnswerToRestore(Answer):
    consent: bool = Field(default=False, title="Restore these files")


@dataclass(frozen=True)
class Shown:
    """A question, as plain data that can pass through the SDK."""

    text: str
    fingerprint: str


def can_ask(capabilities: ClientCapabilities | None) -> bool:
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


def questions_of(session: Session, options: RecoverOptions) -> list[Shown]:
    """The first choice for each finding that needs consent."""
    shown: list[Shown] = []

    def note(question: Question) -> bool:
        shown.append(Shown(printable(" ".join(question.sentences)), question.fingerprint))
        return True

    recover(session, replace(options, dry_run=True, ask=note))
    return sorted(shown, key=lambda one: one.text)[:_MOST_AT_ONCE]


def message_for(questions: list[Shown]) -> str:
    lines = [f"- {question.text}" for question in questions]
    # The SDK ties an answer to the words of its question, so they must change when a file does.
    digest = sha_of(" ".join(question.fingerprint for question in questions).encode())[:8]
    return "\n".join([f"healthd needs your consent for these repairs (request {digest}):", *lines])


def is_given(outcome: ElicitationResult[Answer] | ElicitationResult[AnswerToRestore]) -> bool:
    return isinstance(outcome, AcceptedElicitation) and outcome.data.consent


def consent_from(outcome: ElicitationResult[Answer], questions: list[Shown]) -> Callable[[Question], bool] | None:
    if is_given(outcome):
        return lambda question: any(one.fingerprint == question.fingerprint for one in questions)
    return None
