"""Loopback TCP, where any user of the machine and any web page can knock."""

import signal
import socket
import stat
from urllib.parse import parse_qs, urlsplit

from tests.support import driven
from tests.support.http import Client, free_port
from tests.support.world import codes, content, wait_for, write


def test_token_host_and_origin(world, v3):
    port = free_port()
    world.settings(f"[http]\nport = {port}\n")
    daemon = driven.start(world)
    file = world.state / "http-token"
    token = file.read_text().strip()
    ask = Client(port, token)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and token not in daemon.log

    for wrong in (None, token[:-1], "é"):
        for line in ("GET /diagnose", "GET /metrics", "GET /healthz", "POST /fallback"):
            assert Client(port, wrong)(line).error == (401, "unauthorized")
    for headers in (
        {"Host": f"site.example:{port}"},
        {"Host": "localhost.site.example"},
        {"Origin": "http://site.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
    ):
        assert ask("POST /fallback", headers=headers).error == (403, "forbidden")
    assert ask("POST /ui").error == (403, "forbidden")
    assert ask("GET /diagnose", headers={"Origin": f"http://127.0.0.1:{port}"}).json["mode"] == "normal"
    assert ask("GET /healthz", headers={"Host": "localhost:8000"}).status == 200
    assert urlsplit(world.json("ui")["url"]).port == port

    file.unlink()
    wait_for(lambda: content(file) == f"{token}\n".encode(), "the token to be written again")
    write(file, "\ufeffa-token-of-my-own-choosing\r\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(Client(port, "a-token-of-my-own-choosing").answers)
    assert ask("GET /healthz").status == 401

    world.settings("")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: not Client(port, "a-token-of-my-own-choosing").answers())


def test_a_taken_port_costs_only_the_port_and_a_ticket_works_once(world, v3, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        world.settings(f"[http]\nport = {taken.getsockname()[1]}\n")
        driven.start(world).wait_for_log("Running without HTTP on port")
        browser = write(world.base / "browser", '#!/bin/sh\necho "$1" > "$HOME/opened"\n')
        browser.chmod(0o755)
        monkeypatch.setenv("BROWSER", str(browser))
        printed = urlsplit(world.run("ui").out.strip())
    opened = urlsplit(wait_for(lambda: content(world.home / "opened")).decode().strip())
    (token,), (ticket,) = parse_qs(printed.fragment)["token"], parse_qs(opened.fragment)["ticket"]
    assert token not in opened.geturl()
    assert Client(opened.port, ticket)("GET /status").status == 401
    assert Client(opened.port)("POST /ui/token", {"ticket": ticket}).json["token"] == token
    assert Client(opened.port)("POST /ui/token", {"ticket": ticket}).status == 401


def test_settings_cannot_open_more_than_loopback_and_a_workspace_has_no_say(world, v3):
    write(v3.root / "healthd.toml", '[http]\nport = 9000\n[notify]\nurls = ["json://localhost"]\n')
    report = world.json("diagnose")
    assert "settings.ignored" in codes(report, "info")
    assert all(name in str(report["findings"]) for name in ("[http]", "[notify]"))
    world.settings('[http]\nhost = "0.0.0.0"\n')
    assert "http.host" in world.json("diagnose")["error"]["message"]


def test_ui_without_a_daemon_says_how_to_start_one(world):
    result = world.run("ui")
    assert result.status == 3 and "healthd run" in result.err
