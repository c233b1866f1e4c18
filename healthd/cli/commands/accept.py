import os

import click

from healthd.app.accept import accept
from healthd.cli.common import open_session, show
from healthd.model.wording import listed

_EACH_TOLD = 5


@click.command("accept")
@click.argument("path", type=click.Path(readable=False))
def command(path: str) -> None:
    """Declare the present state of a file or folder intended.

    healthd stops warning about it, and leaves it alone until it changes again.

    \b
    Examples:
      healthd accept AGENTS.md
      healthd accept bmad-agent/checklists
    """
    session = open_session(lenient=True)
    accepted = accept(session, path)
    text = "\n".join(f"Accepted {one} as it is." for one in accepted) or f"{path} has nothing to accept."
    if accepted[_EACH_TOLD:]:
        folder = os.path.commonpath(accepted)
        names = listed([os.path.relpath(one, folder) for one in accepted])
        text = f"Accepted {len(accepted):,} paths in {folder} as they are: {names}."
    show({"workspace": str(session.root), "accepted": list(map(str, accepted))}, text)
