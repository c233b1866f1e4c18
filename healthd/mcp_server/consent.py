"""Consent comes from a person, through the client's own dialogue. A model's arguments give none."""

import hashlib
from dataclasses import dataclass, replace

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.types import ClientCapabilities
from pydantic import BaseModel, ConfigDict, Field

from healthd.app.recover import Ask, Wishes, recover
from healthd.app.session import Session
from healthd.model.change import Proposal
from healthd.model.finding import Finding
from healthd.redact import printable

_MOST_AT_ONCE = 40


class Answer(BaseModel):
    # Some clients accept a form by themselves if it requires nothing.
    model_config = ConfigDict(json_schema_extra={"required": ["consent"]})

    consent: bool = Field(default=False, title="Make these repairs")


@dataclass(frozen=True)
class Question:
    """Consent covers just what was shown: this remedy, for this finding, on these bytes."""

    text: str
    fingerprint: str

    @classmethod
    def about(cls, finding: Finding, proposal: Proposal) -> "Question":
        lost = f" Lost: {'; '.join(proposal.lost)}." if proposal.lost else ""
        why = f" healthd asks because {proposal.why_ask}." if proposal.why_ask else ""
        text = f"{finding.message} {proposal.summary} {proposal.expected}{lost}{why}"
        return cls(printable(text), finding.state.fingerprint if finding.state else "")


def can_ask(capabilities: ClientCapabilities | None) -> bool:
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


def questions_of(session: Session, wishes: Wishes) -> list[Question]:
    """The first choice for each finding that needs consent."""
    rehearsal = recover(session, replace(wishes, dry_run=True))
    waiting = {(one.remedy, one.summary) for one in rehearsal.actions if one.outcome == "needs_consent"}
    questions = []
    for plan in (plan for guard in session.guards for plan in guard.plans()):
        if proposal := next((one for one in plan.proposals if (one.name, one.summary) in waiting), None):
            questions.append(Question.about(plan.finding, proposal))
    return sorted(questions, key=lambda question: question.text)[:_MOST_AT_ONCE]


def message_for(questions: list[Question]) -> str:
    lines = [f"- {question.text}" for question in questions]
    # The SDK ties an answer to the words of its question, so they must change when a file does.
    digest = hashlib.sha256(" ".join(question.fingerprint for question in questions).encode()).hexdigest()[:8]
    return "\n".join([f"healthd needs your consent for these repairs (request {digest}):", *lines])


def consent_from(outcome: ElicitationResult[Answer], questions: list[Question]) -> Ask | None:
    if isinstance(outcome, AcceptedElicitation) and outcome.data.consent:
        return lambda finding, proposal: Question.about(finding, proposal) in questions
    return None
