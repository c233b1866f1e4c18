import sys

import click

from healthd.app.execute import execute
from healthd.cli.common import emit_json, open_session, say, wants_json
from healthd.cli.triage_io import policy_option, show_answer, show_notes

_SECONDS = click.FloatRange(0, 10**7, min_open=True)


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@policy_option
@click.option("--timeout", metavar="SECONDS", type=_SECONDS, help="End a run that takes longer, with status 124.")
@click.option("--idempotent", is_flag=True, help="It is safe to repeat after a timeout or a lost connection.")
@click.option("--max-wait", metavar="SECONDS", type=_SECONDS, default=300, help="Wait for no longer Retry-After (300).")
def command(
    words: tuple[str, ...], policy: str | None, timeout: float | None, idempotent: bool, max_wait: float
) -> int:
    """Run a command, and retry it if its error is transient.

    Exits with the command's last status, or 125 if healthd itself failed. With --json, the command's output goes to
    standard error.

    \b
    Examples:
      healthd exec -- npm ci
      healthd exec --timeout 30 --idempotent -- curl -fsS http://localhost:8000/health
    """
    facts = execute(
        open_session(),
        words,
        (sys.stderr if wants_json() else sys.stdout).buffer,
        sys.stderr.buffer,
        lambda news: say(f"healthd: {news}", error=True),
        policy=policy,
        timeout=timeout,
        idempotent=idempotent,
        max_wait=max_wait,
    )
    if wants_json():
        emit_json(facts)
    elif facts["triage"]:
        say(error=True)
        show_answer(facts["triage"], error=True)
    else:
        show_notes(facts)
    return int(facts["status"])
