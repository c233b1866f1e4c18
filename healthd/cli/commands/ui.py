import os
import subprocess
import sys
from urllib.parse import urlencode

import click

from healthd.cli.common import emit_json, say, start_folder, wants_json
from healthd.store import Store
from healthd.system import progress
from healthd.system.platform import PLATFORM
from healthd.web.client import ask_daemon
from healthd.workspace.discovery import find_root


@click.command("ui")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(no_browser: bool) -> None:
    """Open the daemon's page in a browser.

    The address holds a token, so keep it to yourself. It works until the daemon stops, or for an hour after
    the page is closed.

    \b
    Examples:
      healthd ui
      healthd ui --no-browser
    """
    store = Store()
    workspace = os.fsencode(find_root(start_folder(), store))
    with progress.doing("Waiting for the daemon"):
        page = ask_daemon(store.home, "POST", "/ui")

    def address(secret: str) -> str:
        # A browser sends no fragment to any server.
        return f"{page['url']}/#{urlencode({secret: page[secret], 'workspace': workspace})}"

    if wants_json():
        emit_json({"url": address("token")})
        return
    say(address("token"))
    if not no_browser and PLATFORM.has_screen():
        _open_in_browser(address("ticket"))


def _open_in_browser(url: str) -> None:
    """Apart from this process, since `webbrowser` waits for some browsers to end."""
    nowhere = subprocess.DEVNULL
    opener = [sys.executable, "-I", "-m", "webbrowser", "-t", url]
    subprocess.Popen(opener, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
