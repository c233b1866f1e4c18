from typing import Any

import click

from healthd.app import attempt
from healthd.cli.common import ID, F, open_session, say, start_folder
from healthd.cli.triage_io import policy_option, read_text, show, show_notes
from healthd.model.wording import counted
from healthd.triage.ledger import OUTCOMES
from healthd.triage.policy import TOP_LEVEL
from healthd.triage.protocols.hive import STALE_MINUTES


def _which_error(function: F) -> F:
    function = click.option("--file", "files", multiple=True, metavar="PATH", help="A file that was changed.")(function)
    function = click.option("--error", metavar="TEXT", help="The error's text instead; - reads it.")(function)
    return click.option("--signature", help="The error, as triage signed it. By default, the latest.")(function)


def _which_colony(function: F) -> F:
    function = click.option("--database", metavar="FILE", help="The colony's database, wherever it is.")(function)
    return click.option("--colony", metavar="NAME", help="Needed where Hive has several.")(function)


@click.group("attempt")
def command() -> None:
    """Report what was tried on an error, and how it went.

    \b
    Examples:
      healthd attempt record --strategy "pin urllib3<2" --outcome passed --command pytest
      healthd attempt escalate scope "This needs a schema migration."
      healthd attempt audit transcript.txt
    """


@command.command()
@click.option("--strategy", required=True, metavar="TEXT", help="What was tried.")
@click.option("--outcome", required=True, type=click.Choice(OUTCOMES, case_sensitive=False))
@click.option("--command", "--tool", "ran", metavar="CMD", help="The command or MCP tool that then passed or failed.")
@_which_error
@click.option("--level", type=click.IntRange(1, TOP_LEVEL), help="From 1, a direct fix, to 5, a rewrite.")
@click.option("--note", default="", metavar="TEXT", help="What happened.")
@policy_option
def record(strategy: str, outcome: str, ran: str | None, error: str | None, **details: Any) -> None:
    """Record one attempt at an error.

    A fix is resolved only once the failing command has passed. Until then it is `applied`; `exec` and the hooks settle
    that when they next see the command. `skipped` records the error as unresolved, to move on.

    \b
    Examples:
      healthd attempt record --strategy "clear the cache" --outcome failed
      healthd attempt record --strategy "pin urllib3<2" --outcome passed --command pytest
    """
    show(attempt.record(open_session(), strategy, outcome, command=ran, error=_text(error), **details))


@command.command()
@click.argument("number", metavar="ID", type=ID)
@click.argument("rating", type=click.IntRange(1, 5))
@click.option("--repair", is_flag=True, help="ID is a repair's, from `healthd history`.")
def rate(number: int, rating: int, repair: bool) -> None:
    """Rate an attempt or a repair, from 1 (bad) to 5 (good).

    \b
    Examples:
      healthd attempt rate 12 5
      healthd attempt rate --repair 41 2
    """
    facts = attempt.rate(open_session(), number, rating, repair=repair)
    show(facts, lambda _: say(f"Rated {facts['kind']} {number}: {rating} of 5."))


@command.command()
@click.argument("reason", type=click.Choice(attempt.REASONS, case_sensitive=False))
@click.argument("message", default="")
@_which_error
def escalate(reason: str, message: str, error: str | None, **details: Any) -> None:
    """Hand a problem to the user, with a BLOCKED report.

    \b
    Examples:
      healthd attempt escalate architecture "Sessions in Redis, or in the database?"
      healthd attempt escalate blocked
    """
    show(attempt.escalate(open_session(), reason, message, error=_text(error), **details))


@command.command()
@click.argument("transcript", default="-")
def audit(transcript: str) -> int:
    """Check that a transcript followed the protocol. Exits 1 if not.

    \b
    Examples:
      healthd attempt audit transcript.txt
    """
    facts = attempt.audit(open_session(), read_text(transcript))
    show(facts, _show_audit)
    return 0 if facts["compliant"] else 1


@command.command()
@click.argument("task")
@click.option("--reason", required=True, metavar="TEXT", help="Becomes the task's last_error.")
@click.option("--worker", metavar="ID", help="Only if this worker holds the claim.")
@_which_colony
def fail(task: str, reason: str, worker: str | None, colony: str | None, database: str | None) -> None:
    """Mark one of Hive's tasks as failed.

    \b
    Examples:
      healthd attempt fail 7c9e6679 --colony research --reason "The source is gone (410)."
    """
    path = start_folder(database) if database else None
    show(attempt.fail_task(open_session(), task, reason, colony=colony, database=path, worker=worker), _show_tasks)


@command.command()
@click.option("--minutes", type=click.FloatRange(0, 10**7), default=STALE_MINUTES, help="A claim's limit (15).")
@_which_colony
def reclaim(minutes: float, colony: str | None, database: str | None) -> None:
    """Put Hive's stale claims back in the queue.

    \b
    Examples:
      healthd attempt reclaim --colony research
    """
    path = start_folder(database) if database else None
    show(attempt.reclaim(open_session(), colony=colony, database=path, minutes=minutes), _show_tasks)


def _text(error: str | None) -> str | None:
    return read_text() if error == "-" else error


def _show_audit(facts: dict[str, Any]) -> None:
    for one in facts["violations"]:
        say(f"{one['rule']}: " + (f"line {one['line']}: " if one["line"] else "") + one["message"])
    say("It followed the protocol." if facts["compliant"] else f"{counted(len(facts['violations']), 'violation')}.")
    for one in facts["open"]:
        say(f"No outcome yet for {one['signature']}: {' '.join(one['root'].split())[:100]}")
    show_notes(facts)


def _show_tasks(facts: dict[str, Any]) -> None:
    for key in ("reclaimed", "failed"):
        for task in facts[key]:
            say(f"{key.capitalize()}: {task}")
    say(f"The rows as they were: {facts['backup']}" if facts["backup"] else "No claim is stale.")
