"""Where a notice goes. Nothing here writes to a disk."""

import html
import json
import logging
import os
import shutil
import socket
import struct
import subprocess
import sys

from healthd.errors import describe
from healthd.notify.notice import Notice
from healthd.redact import printable
from healthd.settings.tables import NotifySettings

JOURNAL_SOCKET = "/run/systemd/journal/socket"
_PRIORITIES = {"critical": 2, "warning": 4, "info": 5}
_URGENCIES = {"critical": "critical", "warning": "normal", "info": "low"}
_APPLE_SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
_DESKTOP_SECONDS, _APPRISE_SECONDS = 5, 120
_log = logging.getLogger(__name__)


def send(notice: Notice, settings: NotifySettings) -> None:
    _log.info("Notice: %s.", notice.title)
    for wanted, channel in ((settings.journal, _to_journal), (settings.desktop, _to_desktop)):
        try:
            if wanted:
                channel(notice)
        except (OSError, subprocess.SubprocessError) as error:
            # Many machines have no desktop, and many containers no journal.
            _log.debug("A notice was not shown: %s", describe(error))
    if settings.urls and (problem := _to_apprise(notice, settings.urls)):
        _log.warning("A notice was not sent: %s", problem)


def _to_journal(notice: Notice) -> None:
    fields = [
        ("MESSAGE", f"{notice.title}\n{notice.body}"),
        ("PRIORITY", str(_PRIORITIES[notice.severity])),
        ("SYSLOG_IDENTIFIER", "healthd-notice"),
        *(("HEALTHD_WORKSPACE", scope) for scope in notice.scopes),
    ]
    # In the form that gives each value's length, no text can begin a field of its own.
    values = [(name.encode(), os.fsencode(text)) for name, text in fields]
    entry = b"".join(b"%b\n%b%b\n" % (name, struct.pack("<Q", len(value)), value) for name, value in values)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.sendto(entry, socket.MSG_DONTWAIT, JOURNAL_SOCKET)


def _to_desktop(notice: Notice) -> None:
    title = f"healthd: {notice.title}"
    if sys.platform == "darwin":
        command = ["osascript", *(word for line in _APPLE_SCRIPT for word in ("-e", line)), title, notice.body]
    else:
        # The body is read as markup, after notify-send has read its backslashes.
        body = html.escape(notice.body, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=healthd", f"--urgency={_URGENCIES[notice.severity]}", "--", title, body]
    if shutil.which(command[0]):
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DESKTOP_SECONDS, check=True)


def _to_apprise(notice: Notice, urls: list[str]) -> str:
    """Returns what went wrong. A child does it, as Apprise is large; the URLs hold secrets, so they go by a pipe."""
    place = f"{', '.join(notice.scopes[:3])} on {socket.gethostname()}"
    body = f"{notice.body}\n{printable(place)}"
    job = {"urls": urls, "title": f"healthd: {notice.title}", "body": body, "severity": notice.severity}
    command = [sys.executable, "-P", "-m", "healthd.notify.apprise_child"]
    try:
        done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, timeout=_APPRISE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"Apprise did not finish within {_APPRISE_SECONDS} s."
    except OSError as error:
        return f"{describe(error)}."
    return " ".join(done.stdout.split()) or (f"Apprise ended with status {done.returncode}." if done.returncode else "")
