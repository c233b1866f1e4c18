"""A listener with real waitress, and an application whose /slow waits for the test."""

import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from healthd.web.server import Listener
from healthd.web.sockets import listen_on_port
from tests.support.http import Client
from tests.support.world import wait_for


class Application:
    def __init__(self):
        self.waiting, self.release = [], threading.Event()

    def __call__(self, environ, start_response):
        if environ["PATH_INFO"] == "/slow":
            self.waiting.append(threading.current_thread())
            self.release.wait(20)
        start_response("200 OK", [("Content-Length", "2")])
        return [b"ok"]


@contextlib.contextmanager
def listening(idle=None):
    application = Application()
    with contextlib.closing(Listener(listen_on_port("127.0.0.1", 0), lambda: application, idle)) as listener:
        yield application, listener, Client(listener.address[1])


def test_slow_requests_hold_up_no_other_and_leave_no_thread():
    with listening() as (application, _, ask), ThreadPoolExecutor(20) as pool:
        slow = [pool.submit(ask, "GET /slow") for _ in range(20)]
        wait_for(lambda: len(application.waiting) == 20, "each request to have a thread")
        assert ask.answers() and not any(one.done() for one in slow)
        application.release.set()
        assert {one.result().text for one in slow} == {"ok"}
        wait_for(lambda: not any(thread.is_alive() for thread in application.waiting), "the threads to end")


def test_closing_drops_idle_clients_refuses_new_ones_and_finishes_the_request_under_way():
    with listening() as (application, listener, ask), ThreadPoolExecutor(2) as pool:
        slow = pool.submit(ask, "GET /slow")
        wait_for(lambda: application.waiting)
        with contextlib.closing(ask.connect()) as kept_alive:
            assert ask("GET /", over=kept_alive).text == "ok"
            pool.submit(listener.close)
            assert kept_alive.sock.recv(1) == b""
        wait_for(lambda: not ask.answers(), "the port to close")
        assert not slow.done()
        application.release.set()
        assert slow.result().text == "ok"
        wait_for(lambda: not listener.is_open)


@pytest.mark.parametrize("has_a_client", [False, True])
def test_an_idle_listener_closes_itself(has_a_client):
    bound = listen_on_port("127.0.0.1", 0)
    ask = Client(bound.getsockname()[1])
    # It connects first, so that the time cannot run out before it comes.
    connection = ask.connect() if has_a_client else None
    listener = Listener(bound, Application, idle=0.05)
    if connection:
        assert ask("GET /", over=connection).text == "ok"
        connection.close()
    wait_for(lambda: not listener.is_open, "the listener to close")
    assert not ask.answers()


def test_clients_that_say_nothing_cost_no_thread_each():
    before = set(threading.enumerate())
    with listening() as (_, listener, ask), contextlib.ExitStack() as silent:
        for _ in range(100):
            silent.enter_context(socket.create_connection(listener.address))
        assert ask.answers()
        assert len(set(threading.enumerate()) - before) < 5
