import click

from healthd.app.recover import Wishes, recover
from healthd.cli.options import FOLDER, common_options, open_session, wants_json
from healthd.cli.output import can_ask, say
from healthd.cli.render import show_report
from healthd.model.change import Proposal
from healthd.model.finding import Finding
from healthd.remedies import remedy_names


class _Asker:
    def __init__(self) -> None:
        self._agreed_to_all: set[str] = set()

    def __call__(self, finding: Finding, proposal: Proposal) -> bool:
        if proposal.name in self._agreed_to_all:
            return True
        say(finding.message, "yellow", error=True)
        say(f"  {proposal.summary} {proposal.expected}", error=True)
        if proposal.why_ask:
            say(f"  healthd asks because {proposal.why_ask}.", error=True)
        choices = click.Choice(["y", "n", "a"], case_sensitive=False)
        answer = click.prompt("  Do it? yes, no, or all of this kind", type=choices, default="n", err=True)
        if answer == "a":
            self._agreed_to_all.add(proposal.name)
        return bool(answer != "n")


@click.command("recover")
@click.argument("folder", metavar="[DIR]", required=False, type=FOLDER)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Consent to each recommended remedy.")
@click.option("--only", metavar="CODE|PATH", multiple=True, help="Treat only these findings, files or folders.")
@click.option("--remedy", metavar="NAME", default="", help="Use this remedy alone, even if it is an alternative.")
@common_options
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
    ask = _Asker() if can_ask() and not wants_json() else None
    return show_report(recover(open_session(folder), Wishes(dry_run, yes, only, remedy, ask)))
