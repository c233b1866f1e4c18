"""The page, in real Chromium, against a real daemon with the default settings."""

import os
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import bmad, driven
from tests.support.needs import need_program
from tests.support.world import codes, content, wait_for, write

TOKEN = "ghp_" + "a1B2" * 9
MARKUP = "<img src=x onerror=alert(1)>"
_OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# The page asks the daemon for news every two seconds.
_POLL_SOONER = "{ const set = setTimeout; window.setTimeout = (work, ms) => set(work, ms === 2000 ? 400 : ms); }"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        launched = playwright.chromium.launch(executable_path=need_program("chromium"), args=_OFFLINE, env=environment)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    opened = browser.new_page(color_scheme="light", reduced_motion="reduce")
    opened.add_init_script(_POLL_SOONER)
    yield opened
    opened.close()


def tab_to(page, name):
    for _ in range(40):
        page.keyboard.press("Tab")
        if re.search(name, page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")):
            return page.locator(":focus")
    pytest.fail(f"The keyboard does not reach {name}.")


def test_a_visit(world, v3, page):
    write(v3.root / "healthd.toml", '[[files]]\npath = "keys.json"\n')
    keys = write(v3.root / "keys.json", f'{{"name": "{MARKUP}", "token": "{TOKEN}"}}\n')
    other = bmad.small_v3(world.base / MARKUP)
    daemon = driven.start(world, other.root, v3.root)
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def press(name):
        expect(page.locator("#workspace")).not_to_have_attribute("aria-busy", "true")
        page.get_by_role("button", name=name).first.click()

    heading, timeline, findings = (page.locator(name) for name in ("#heading", "#timeline", "#findings"))
    url = world.json("ui")["url"]
    page.goto(url)
    expect(heading).to_contain_text("my shophealthy")
    expect(page.locator("#disk").get_by_role("img")).to_be_visible()
    assert "token" not in page.url

    # A repair appears by itself, and its diff opens by keyboard.
    keys.write_text("")
    expect(timeline).to_contain_text("keys.json is empty")
    tab_to(page, "^Diff of").press("Enter")
    expect(timeline).to_contain_text(f'+{{"name": "{MARKUP}", "token": "[masked]"}}')
    expect(page.locator(":focus")).to_have_attribute("aria-expanded", "true")
    assert TOKEN not in page.content()
    tab_to(page, "^Undo").press("Enter")
    expect(timeline).to_contain_text("undone")
    assert content(keys) == b""
    press("Accept as it is")
    page.get_by_role("button", name="Accept", exact=True).click()
    expect(findings).to_contain_text("config.accepted")

    # Recover gives no consent. The dialog does, and Escape declines.
    world.run("pause")
    whole = v3.po.read_bytes()
    v3.po.write_text("# Product Owner\n")
    v3.pm.unlink()
    press("Recover")
    expect(page.get_by_role("status")).to_contain_text("Needs your consent")
    assert v3.pm.exists() and content(v3.po) != whole
    review = page.locator("#findings li", has_text="persona.wiped").get_by_role("button", name="Review").first
    review.click()
    expect(page.get_by_role("dialog")).to_contain_text("+## Part 3")
    page.keyboard.press("Escape")
    expect(page.locator("#workspace")).to_have_attribute("aria-busy", "false")
    assert content(v3.po) != whole
    review.click()
    page.get_by_role("button", name="Apply").click()
    wait_for(lambda: content(v3.po) == whole)

    press("Enter safe mode")
    expect(heading).to_contain_text("safe mode")
    assert world.json("diagnose")["mode"] == "safe"
    press("Leave safe mode")
    expect(heading).not_to_contain_text("safe mode")

    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(244, 245, 247)")
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", "rgb(15, 19, 23)")
    press("Use the light theme")
    expect(body).to_have_css("background-color", "rgb(244, 245, 247)")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    press(MARKUP)
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert errors == []
    assert all(one.startswith(url.partition("#")[0]) for one in requested)

    page.evaluate("sessionStorage.clear()")
    expect(page.get_by_role("alert")).to_contain_text("not signed in")
    daemon.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.parametrize(("opens", "confirms"), [("Review", "Apply"), ("Accept as it is", "Accept")])
def test_a_file_that_changes_behind_a_dialog_is_asked_about_again(world, v3, page, opens, confirms):
    driven.start(world)
    v3.po.write_text("# Product Owner\n")
    page.goto(world.json("ui")["url"])
    page.get_by_role("button", name=opens).first.click()
    dialog, confirm = page.get_by_role("dialog"), page.get_by_role("button", name=confirms, exact=True)
    expect(confirm).to_be_visible()
    unseen = write(v3.po, "# Product Owner\n\nNobody has seen this.\n").read_bytes()
    confirm.click()
    expect(dialog).to_contain_text("has changed since you were asked")
    assert (content(v3.po), codes(world.json("diagnose"))) == (unseen, ["persona.wiped"])
    confirm.click()
    wait_for(lambda: codes(world.json("diagnose")) == [], "the second answer to hold")
    assert b"Nobody has seen this." in content(v3.po)
