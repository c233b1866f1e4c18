"""Notices: what is news, and that it reaches a real session bus, a journal's socket and an Apprise URL."""

import http.server
import json
import socket
import struct
import subprocess
import threading
import time

import pytest

from healthd.app.reporting import merge
from healthd.model.finding import Severity
from healthd.model.report import Action, Capabilities, Report, ReportedFinding
from healthd.notify import channels
from healthd.notify.ledger import Ledger
from healthd.notify.notice import Notice
from healthd.settings.tables import NotifySettings
from healthd.system import clock
from healthd.workspace.scope import HOME_KEY
from tests.support import bmad, driven
from tests.support.http import Client
from tests.support.memory.openmemory import OpenMemory
from tests.support.memory.rig import name_server
from tests.support.mounts import tmpfs
from tests.support.needs import need_program, pip_install
from tests.support.world import content, wait_for, write

CONFLICT = '{\n<<<<<<< HEAD\n"a": 1\n=======\n"a": 2\n>>>>>>> topic\n}\n'
# The desktop's side of the Desktop Notifications Specification.
NOTIFICATION_SERVER = """
import json
from jeepney import HeaderFields, message_bus, new_method_return
from jeepney.io.blocking import open_dbus_connection

bus = open_dbus_connection()
bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
print("ready")
ANSWERS = {"GetServerInformation": ("ssss", ("a", "b", "1", "1.2")), "GetCapabilities": ("as", (["body"],))}
while call := bus.receive():
    name = call.header.fields.get(HeaderFields.member)
    if name == "Notify":
        print(json.dumps([call.body[0], *call.body[3:5], call.body[6]["urgency"][1]]))
    if answer := {**ANSWERS, "Notify": ("u", (1,))}.get(name):
        bus.send(new_method_return(call, *answer))
"""


def finding(code, message="Something.", severity="warning", path=None):
    blank = {"impact": "", "advice": "", "line": None, "column": None, "remedies": []}
    return ReportedFinding(
        check=code.split(".")[0], code=code, severity=Severity(severity), path=path, message=message, **blank
    )


def report(*findings, repaired=None):
    actions = [Action(id="7", remedy="last-good", outcome="applied", path=repaired, summary=f"Restore {repaired}.")]
    facts = {"workspace": "/shop", "status": "healthy", "mode": "normal", "layouts": [], "files": 1}
    return merge([Report(**facts, capabilities=Capabilities(), findings=findings, actions=actions if repaired else [])])


def news(ledger, *findings, scope="/shop", unsure=(), **more):
    ledger.hear(scope, report(*findings, **more), unsure)
    notice = ledger.take_notice({"/shop", "/blog", "~"})
    ledger.save()
    return notice and f"{notice.title} | {notice.body}".partition("\nTo see what to do")[0]


@pytest.fixture
def ledger(world):
    return Ledger(world.store())


def test_a_trouble_is_told_when_it_begins_worsens_and_ends(ledger):
    assert news(ledger, finding("workspace.paused", severity="info")) is None
    assert news(ledger, finding("disk.low", "9 MiB free.", path="/")) == "shop is degraded | 9 MiB free."
    assert news(ledger, finding("disk.low", "8 MiB free.", path="/")) is None
    assert news(ledger, finding("disk.low", "8 MiB free.", path="/"), scope="/blog") is None
    assert news(ledger, finding("disk.low", "1 MiB free.", "critical", "/")) == "shop is critical | 1 MiB free."
    for severity in ("warning", "critical"):
        assert news(ledger, finding("disk.low", "Low.", severity, "/")) is None
    assert news(ledger, finding("disk.unchecked", severity="unknown", path="/")) is None
    assert news(ledger, scope="/blog") is None
    assert news(ledger) == "shop is healthy again | Over: Low."
    assert news(ledger) is None


def test_memory_is_heard_once_down_and_once_caught_up_even_across_a_restart(world, ledger):
    assert news(ledger, finding("memory.down", "No answer.")) == "shop is degraded | No answer."
    assert news(ledger, finding("memory.down", "Refused."), finding("memory.queued", "3 wait.", "critical")) is None
    ledger = Ledger(world.store())
    assert news(ledger, unsure={"memory"}) is None
    assert news(ledger, finding("memory.queued", "1 waits for `notes`.")) is None
    assert news(ledger, finding("memory.unchecked", "`notes` needs a key.", "unknown")) is None
    never_checked = finding("memory.untrusted", "`other` is not trusted.", "unknown")
    assert news(ledger, never_checked) == "shop is healthy again | Memory is back, and has caught up."


def test_what_the_limit_holds_back_is_sent_as_one_even_by_the_next_daemon(world, ledger, monkeypatch):
    settings = NotifySettings(limit=2, window=100)
    for name in "ab":
        assert ledger.wait(settings) == 0
        assert news(ledger, repaired=name).endswith(f"Repaired: Restored {name}. (healthd undo 7)")
    for number in range(30):
        ledger.hear("/shop", report(repaired=f"file {number}"))
    ledger.save()
    ledger, now = Ledger(world.store()), time.time()
    assert 0 < ledger.wait(settings) <= 100
    monkeypatch.setattr(time, "time", lambda: now - 86400)
    assert ledger.wait(settings) <= 100
    monkeypatch.setattr(time, "time", lambda: now)
    clock.advance(101)
    assert ledger.wait(settings) == 0
    lines = news(ledger).splitlines()
    assert len(lines) == 1 and "file 0" in lines[0] and "29 more like it, which `healthd history` lists" in lines[0]


def test_a_deletion_that_is_seen_half_way_is_told_once_and_never_as_over(ledger):
    start, whole = finding("folder.lost", "One.", path="/shop/a/b"), finding("folder.lost", "All.", path="/shop/a")
    ledger.hear("/shop", report(start))
    assert ledger.wait(NotifySettings()) > 0
    clock.advance(4)
    assert ledger.wait(NotifySettings()) == 0 and news(ledger, start) == "shop is degraded | One."
    assert news(ledger, whole) == "shop is degraded | All."


def test_a_forgotten_workspace_is_not_called_healthy(ledger):
    assert news(ledger, finding("config.syntax", path="/shop/a"))
    assert ledger.take_notice({"~"}) is None


def test_a_newer_ledger_is_left_alone(world):
    store = world.store()
    store.notes.put(HOME_KEY, "notices", "ledger", {"format": 2, "told": 5})
    assert news(Ledger(store), finding("config.syntax"))
    assert store.notes.get(HOME_KEY, "notices", "ledger") == {"format": 2, "told": 5}


def test_journal_entries_have_fields_that_text_cannot_forge(world, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.bind(str(world.journal))
        channels.send(Notice("Title", "One\nPRIORITY=7", "critical", ("/shop",)), NotifySettings(desktop=False))
        entry, fields = journal.recv(65536, socket.MSG_DONTWAIT), {}
    while entry:
        name, _, entry = entry.partition(b"\n")
        (size,) = struct.unpack("<Q", entry[:8])
        fields[name.decode()], entry = entry[8 : 8 + size].decode(), entry[9 + size :]
    assert fields == {
        "MESSAGE": "Title\nOne\nPRIORITY=7",
        "PRIORITY": "2",
        "SYSLOG_IDENTIFIER": "healthd-notice",
        "HEALTHD_WORKSPACE": "/shop",
    }


def test_the_real_notify_send_puts_it_on_a_real_bus(world, monkeypatch):
    need_program("notify-send")
    address = f"unix:path={world.base}/bus"
    policy = (
        '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>'
    )
    config = write(world.base / "bus.conf", f"<busconfig><listen>{address}</listen>{policy}</busconfig>")
    world.start([need_program("dbus-daemon"), f"--config-file={config}"])
    wait_for((world.base / "bus").exists)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
    python = pip_install("jeepney==0.9.0") / "python"
    desktop = world.start([python, "-uc", NOTIFICATION_SERVER], stdout=subprocess.PIPE, text=True)
    assert desktop.stdout.readline() == "ready\n"
    channels.send(Notice("-x", "<b>a</b> & c:\\new", "critical", ()), NotifySettings(journal=False))
    desktop.terminate()
    assert json.loads(desktop.stdout.read()) == ["healthd", "healthd: -x", "&lt;b&gt;a&lt;/b&gt; &amp; c:\\new", 2]


@pytest.fixture
def shown(world, monkeypatch):
    """The title and body of each notice on the desktop."""
    script = write(world.base / "bin/notify-send", '#!/bin/sh\nprintf "%s | %s\\0" "$4" "$5" >> "${0%/*}/shown"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=":")
    world.settings("[notify]\njournal = false\n")
    return lambda: (content(script.with_name("shown")) or b"").decode().split("\0")[:-1]


def test_the_daemon_tells_of_changes_only_and_of_the_home_once(world, v3, shown):
    blog = bmad.small_v3(world.base / "blog")
    settings = write(world.home / ".claude/settings.json", CONFLICT)
    world.run("diagnose")
    assert shown() == []
    daemon = driven.start(world, v3.root, blog.root)
    wait_for(shown)
    assert shown()[0].startswith("healthd: Your home is critical | The config ~/.claude/settings.json")
    daemon.stop()

    driven.start(world, v3.root, blog.root)
    Client(world.state)("GET /diagnose", workspace=v3.root)
    v3.pm.unlink()
    wait_for(lambda: len(shown()) > 1)
    assert shown()[1].startswith("healthd: my shop was repaired, and is healthy again | Repaired: ")
    assert "pm.md" in shown()[1] and "settings.json" not in shown()[1]
    settings.write_text('{"a": 2}\n')
    wait_for(lambda: len(shown()) > 2)
    assert [notice.partition(" | ")[0] for notice in shown()[2:]] == ["healthd: Your home is healthy again"]


def test_a_real_outage_is_two_notices_even_with_a_restart_in_it(world, shown, request):
    server = OpenMemory()
    request.addfinalizer(server.stop)
    name_server(world, {"url": server.url("http")})
    write(world.project / "healthd.toml", "[checks.memory]\ninterval = 0.5\n")
    server.says = "Error: Memory system is currently unavailable. Please try again later."
    daemon = driven.start(world, world.project)
    wait_for(shown)
    for text in ("first", "second"):
        assert world.json("memory", "add", text)["outcome"] == "queued"
    daemon.wait_for_log("memory.backlog")
    daemon.process.kill()
    daemon.process.wait()
    driven.start(world, world.project).wait_for_log("memory.backlog")
    server.says = ""
    wait_for(lambda: len(shown()) > 1, "memory to catch up", 60)
    assert server.texts() == ["first", "second"]
    assert "is down" in shown()[0]
    assert shown()[1:] == ["healthd: my shop is healthy again | Memory is back, and has caught up."]


def test_notices_and_http_work_on_a_full_disk(world, v3, shown):
    with tmpfs(world.state) as disk:
        daemon = driven.start(world)
        disk.fill()
        write(
            v3.state, bmad.STATE.replace("  turns: 14\n", "<<<<<<< HEAD\n  turns: 1\n=======\n  turns: 2\n>>>>>>> b\n")
        )
        wait_for(lambda: any("orchestrator-state.md" in notice for notice in shown()))
        assert Client(world.state)("GET /report").json["status"] == "critical"
        assert Client(world.state)("GET /metrics").status == 200
        daemon.stop()


class _Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200 if len(self.server.heard) > 1 else 503)
        self.end_headers()


def test_apprise_tries_again_and_names_a_bad_url_without_showing_it(caplog, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), _Hook) as hook:
        hook.heard = []
        threading.Thread(target=hook.serve_forever, args=(0.05,), daemon=True).start()
        urls = ["nonsense://hunter2", f"json://127.0.0.1:{hook.server_port}/"]
        channels.send(
            Notice("T", "Café <b>", "warning", ("/shop",)), NotifySettings(desktop=False, journal=False, urls=urls)
        )
        hook.shutdown()
    assert [(one["title"], one["type"]) for one in hook.heard] == [("healthd: T", "warning")] * 2
    assert hook.heard[1]["message"].startswith("Café <b>\n/shop on ")
    assert "URL 1 of" in caplog.text and "URL 2" not in caplog.text and "hunter2" not in caplog.text
