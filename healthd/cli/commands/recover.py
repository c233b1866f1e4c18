from pathlib import Path

import click

from healthd.app.recover import RecoverOptions, recover
from healthd.cli.common import can_ask, folder_argument, open_session, say, verbose_option, wants_json
from healthd.cli.render import show_report
from healthd.recovery.consent import Question
from healthd.redact import printable
from healthd.remedies import remedy_names
from healthd.system import progress


class _Asker:
    def __init__(self) -> None:
        self._agreed_to_all: set[str] = set()
        self._answered: dict[tuple[Path | None, str], str] = {}

    def __call__(self, question: Question) -> bool:
        kind = question.proposal.label
        subject = (question.finding.path, kind)
        has_changed = self._answered.get(subject, question.fingerprint) != question.fingerprint
        self._answered[subject] = question.fingerprint
        if kind in self._agreed_to_all and not has_changed:
            return True
        fault, *rest = map(printable, question.sentences)
        say(f"It has changed since you were asked. {fault}" if has_changed else fault, "yellow", error=True)
        for sentence in rest:
            say(f"  {sentence}", error=True)
        choices = click.Choice(["y", "n", "a"], case_sensitive=False)
        with progress.hidden():
            answer = click.prompt("  Do it? yes, no, or all of this kind", type=choices, default="n", err=True)
        if answer == "a":
            self._agreed_to_all.add(kind)
        return bool(answer != "n")


@click.command("recover")
@folder_argument
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Consent to each recommended remedy.")
@click.option("--only", metavar="CODE|PATH", multiple=True, help="Treat only these findings, files or folders.")
@click.option("--remedy", metavar="NAME", default="", help="Use this remedy alone, even if it is an alternative.")
@verbose_option
def command(folder: str | None, dry_run: bool, yes: bool, only: tuple[str, ...], remedy: str) -> int:
    """Repair what is broken, then check again.

    Automatic remedies are applied at once. On a terminal it asks about the others.

    \b
    Examples:
      healthd recover --dry-run
      healthd recover --yes --only config.wiped
    """
    if remedy and remedy not in remedy_names():
        raise click.BadParameter(f"There is no remedy called {remedy}.", param_hint="--remedy")
    ask = _Asker() if can_ask() and not wants_json() and not dry_run else None
    report = recover(open_session(folder), RecoverOptions(dry_run, yes, only, remedy, ask))
    if remedy and not report.actions and not wants_json():
        say(f"{remedy} has nothing to offer for {'that' if only else 'any finding here'}.\n")
    return show_report(report)
