import click

from healthd.app.insights import insights
from healthd.app.lesson_sync import share_lessons
from healthd.cli.common import emit_json, open_session, say, wants_json
from healthd.redact import printable

_COLOURS = {"promoted": "green", "retired": "red"}


@click.command("insights")
def command() -> None:
    """Show which remedies work, and what is likely to go wrong.

    \b
    Examples:
      healthd insights
      healthd insights --json
    """
    session = open_session()
    shared = share_lessons(session)
    facts = {**insights(session), "sync": shared}
    if wants_json():
        emit_json(facts)
        return
    if shared:
        say(f"Lessons: {shared['sent']} sent, {shared['received']} taken in. {shared['problem']}".rstrip())
    say("Predictions" if facts["predictions"] else "Nothing is predicted to go wrong.", bold=True)
    for one in facts["predictions"]:
        say(f"  {printable(one['message'])} ({one['probability']:.0%}) [{one['code']}]", "yellow")
        say(f"    Evidence:   {printable(one['evidence'])}\n    Prevention: {printable(one['prevention'])}")
    say("\nRemedies, best first for each fault" if facts["remedies"] else "No remedy has been tried yet.", bold=True)
    for one in facts["remedies"]:
        record = f"worked {one['successes']} of {one['attempts']} times, {one['standing']}"
        say(printable(f"  {one['fault']}: {one['remedy']}: {record}"), _COLOURS.get(one["standing"]))
