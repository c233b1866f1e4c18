"""Whoever takes a port that the daemon has closed can read what an open page sends there."""

import contextlib
from types import SimpleNamespace

from healthd.web import server as web
from tests.support.world import wait_for


def test_a_pages_token_and_tickets_end_with_its_port(world, monkeypatch):
    monkeypatch.setattr(web, "_PAGE_IDLE_SECONDS", 0.01)
    with contextlib.closing(web.Server(SimpleNamespace(store=SimpleNamespace(home=world.state)))) as server:
        tokens = server.tokens
        token, ticket = tokens.page_token, tokens.new_ticket()
        assert tokens.admits(token)
        server.page_url()
        wait_for(lambda: not tokens.admits(token), "the token to end")
        assert not tokens.redeem(ticket) and tokens.admits(tokens.page_token)
