"""Where a notice goes. Nothing here writes to a disk."""

import functools
import logging
import os
import shutil
import socket
import struct
import subprocess

from healthd.errors import describe
from healthd.notify.notice import Notice
from healthd.redact import printable
from healthd.settings.tables import NotifySettings
from healthd.system.child import call_in_child
from healthd.system.platform import PLATFORM

_JOURNAL_SOCKET = "/run/systemd/journal/socket"
_PRIORITIES = {"critical": 2, "warning": 4, "info": 5}
_URGENCIES = {"critical": "critical", "warning": "normal", "info": "low"}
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
        line.sendto(entry, socket.MSG_DONTWAIT, os.environ.get("HEALTHD_JOURNAL_SOCKET") or _JOURNAL_SOCKET)


def _to_desktop(notice: Notice) -> None:
    command = PLATFORM.desktop_notice(f"healthd: {notice.title}", notice.body, _URGENCIES[notice.severity])
    if shutil.which(command[0]):
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DESKTOP_SECONDS, check=True)


def _to_apprise(notice: Notice, urls: list[str]) -> str:
    """Returns what went wrong. A child does it, as Apprise is large."""
    from healthd.notify.apprise_urls import send_to_all

    place = f"{', '.join(notice.scopes[:3])} on {socket.gethostname()}"
    title, body = f"healthd: {notice.title}", f"{notice.body}\n{printable(place)}"
    try:
        return call_in_child(functools.partial(send_to_all, urls, title, body, notice.severity), _APPRISE_SECONDS)
    except TimeoutError:
        return f"Apprise did not finish within {_APPRISE_SECONDS} s."
    except ChildProcessError as error:
        return f"Apprise {error}."
    except OSError as error:
        return f"{describe(error)}."
