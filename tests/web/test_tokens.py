"""What one daemon leaves to the next, so that an open page can sign in again."""

import hmac
import stat

import pytest

from healthd.system import versioned
from healthd.web.tokens import PAGE_IDLE_SECONDS, Tokens


def as_the_page_would(key, tokens):
    return hmac.new(key.encode(), tokens.salt.encode(), "sha256").hexdigest()


def test_the_key_carries_over_and_the_token_does_not(world):
    first, second, ports = Tokens(world.state), Tokens(world.state), []
    key = first.leave_key_for(4321)
    second.take_over_page(ports.append)
    assert ports == [4321] and second.admits(as_the_page_would(key, second))
    assert not second.admits(first.page_token) and not second.admits(key)
    assert stat.S_IMODE((world.state / "page.json").stat().st_mode) == 0o600


def test_the_key_is_dropped_if_the_port_is_taken(world):
    def listen(_):
        raise OSError("Address already in use")

    key, second = Tokens(world.state).leave_key_for(4321), Tokens(world.state)
    with pytest.raises(OSError, match="in use"):
        second.take_over_page(listen)
    assert not second.admits(as_the_page_would(key, second))


@pytest.mark.parametrize("change", [{"at": -PAGE_IDLE_SECONDS}, {"port": 70_000}, {"format": 1}])
def test_no_port_opens_for_a_page_that_was_closed_long_ago_or_a_file_that_is_not_understood(world, change):
    Tokens(world.state).leave_key_for(4321)
    facts = versioned.load(file := world.state / "page.json")
    versioned.write(file, facts | {name: facts[name] + more for name, more in change.items()})
    Tokens(world.state).take_over_page(pytest.fail)
