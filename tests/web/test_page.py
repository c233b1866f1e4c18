"""The page, in real Chromium, against a real daemon with the default settings.

It is one visit, since a browser and a daemon take longer to start than any part of it.
"""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support import driven
from tests.support.browser import LOOKS, TOKEN, chromium, claude_user, instructions, new_window, skill, take_look
from tests.support.world import content, snapshot, write

MARKUP = "<img src=x onerror=alert(1)>"
REVERSER = "\N{RIGHT-TO-LEFT OVERRIDE}"
BACKGROUNDS = {"light": "rgb(244, 245, 247)", "dark": "rgb(15, 19, 23)"}
_BACKGROUND_AND_OVERFLOW = """[
  getComputedStyle(document.body).backgroundColor,
  [...document.querySelectorAll("html, #question-body")].some((one) => one.scrollWidth > one.clientWidth),
]"""
_GREEN_ELEMENTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const isGreen = (colour) => {
    canvas.clearRect(0, 0, 1, 1);
    canvas.fillStyle = /^(rgb|color)/.test(colour) ? colour : "black";
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = canvas.getImageData(0, 0, 1, 1).data;
    return green > red + 25 && green > blue;
  };
  const paints = (one) => ["color", "backgroundColor", "fill", "stroke"].map((name) => getComputedStyle(one)[name]);
  return [...document.body.querySelectorAll("*")].filter((one) => paints(one).some(isGreen)).length;
}"""


class Visit:
    def __init__(self, world, page):
        self.world, self.page, self.user = world, page, claude_user(world)
        self.odd = write(world.home / "code" / MARKUP / "CLAUDE.md", instructions(MARKUP)).parent
        skill(self.user.shop / ".claude/skills/café", *(f"note {number}.md" for number in range(120)))
        skill(self.user.shop / ".claude/skills/tidy")
        self.daemon = driven.start(world, self.user.shop, self.odd)
        self.dialog, self.toast = page.get_by_role("dialog"), page.get_by_role("status")

    def press(self, name, within="body"):
        self.page.locator(within).get_by_role("button", name=name).first.click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def see(self, where, text):
        expect(self.page.locator(where)).to_contain_text(text)

    def hold_toast(self, text):
        """One that is under the pointer does not time out."""
        self.page.locator(".toast", has_text=text).hover()

    def let_daemon_see(self):
        self.daemon.clock.let_pass(driven.A_MOMENT)

    def tab_to(self, name):
        for _ in range(40):
            self.page.keyboard.press("Tab")
            if re.search(name, self.page.evaluate("(one => one.ariaLabel ?? one.textContent)(document.activeElement)")):
                return self.page.locator(":focus")
        pytest.fail(f"The keyboard does not reach {name}.")

    def look(self):
        """In light and dark, wide and narrow, nothing sticks out and no secret shows."""
        for scheme, width in reversed(LOOKS):
            take_look(self.page, scheme, width)
            colour, too_wide = self.page.evaluate(_BACKGROUND_AND_OVERFLOW)
            assert (colour, too_wide) == (BACKGROUNDS[scheme], False), (scheme, width)
        assert TOKEN not in self.page.content()


def the_homes_fault_colours_no_workspace(visit):
    page, settings = visit.page, visit.user.settings
    visit.see("#heading", "shophealthy")
    expect(page.locator("#disk").get_by_role("img")).to_be_visible()
    assert "token" not in page.url
    whole = settings.read_bytes()
    write(settings, '{\n  "model": = "haiku"\n}\n')
    visit.see("#home", re.compile("critical|degraded"))
    visit.see("#workspaces", "shop healthy")
    visit.see("#verdict", "Everything is in order")

    # A workspace's safe mode covers the home too, and shows what it set aside there.
    visit.press("Enter safe mode")
    visit.press("Diff of ~/.claude/settings.json", "#set-aside")
    visit.see("#set-aside", '-  "model": = "haiku"')
    assert content(settings) == whole
    visit.look()
    visit.press("Leave safe mode")
    expect(page.locator("#set-aside")).to_have_count(0)
    assert b"haiku" in content(settings)

    # An accepted fault stays in view, and can be reopened.
    visit.follow("Home")
    expect(visit.toast).to_be_empty()
    visit.press("Accept as it is")
    expect(visit.dialog).to_contain_text("does not parse")
    unseen = write(settings, '{\n  "model": = "sonnet"\n}\n').read_bytes()
    visit.press("Accept", "dialog")
    expect(visit.dialog).to_contain_text("has changed since you were asked")
    visit.press("Accept", "dialog")
    visit.see("#accepted", "does not parse")
    visit.see("#heading", "Homehealthy")
    visit.press("Reopen")
    visit.hold_toast("Reopened")
    visit.see("#findings", "does not parse")
    assert content(settings) == unseen

    # The toast goes when the fault does, and the focus stays in the page.
    write(settings, whole)
    expect(visit.toast).to_be_empty()
    expect(page.locator("#workspace :focus")).to_have_count(1)
    visit.follow("shop")


def a_repair_is_read_and_undone_by_keyboard(visit):
    page, mcp = visit.page, visit.user.mcp
    whole = mcp.read_bytes()
    mcp.write_text("")
    visit.let_daemon_see()
    visit.see("#timeline", ".mcp.json is empty")
    visit.tab_to("^Diff of").press("Enter")
    visit.see("#timeline", '"TOKEN": "[masked]"')

    # News arrives around the focus, which stays on the very same element.
    focused = page.evaluate_handle("document.activeElement")
    visit.world.run("pause")
    write(visit.user.rules, instructions("Shop", 1))
    visit.see("#findings", "CLAUDE.md")
    assert focused.evaluate("one => one === document.activeElement")
    visit.tab_to("^Undo").press("Enter")
    visit.see("#timeline", "undone")
    assert content(mcp) == b""
    write(mcp, whole)


def several_fixes_are_applied_at_once(visit):
    page, user = visit.page, visit.user
    spared = [user.deploy.with_name(name) for name in ("refund", "tidy")]
    for folder in (user.deploy, *spared):
        shutil.rmtree(folder)
    visit.let_daemon_see()
    visit.press("Recover")
    expect(visit.toast).to_contain_text("Needs your consent")
    expect(page.locator("#findings li")).to_have_text([re.compile("3 folders"), re.compile("CLAUDE.md")])
    visit.press("Review all")
    expect(visit.dialog).to_contain_text("+## Money")
    visit.look()
    page.keyboard.press("Escape")
    expect(page.locator(":focus")).to_contain_text("Review all")

    visit.press("Review all")
    for folder in spared:
        visit.dialog.get_by_label(folder.name).uncheck()
    unseen = write(user.rules, instructions("Shop", 1) + "\nNobody has seen this.\n").read_bytes()
    assert not user.deploy.exists()
    visit.press("Apply 2 fixes")
    expect(visit.dialog).to_contain_text("has changed since you were asked")
    assert content(user.rules) == unseen and content(user.deploy / "rollback.md")
    assert not any(folder.exists() for folder in spared)
    visit.press("Apply", "dialog")
    expect(visit.toast).to_contain_text("CLAUDE.md")
    visit.world.run("-C", user.shop, "recover", "--yes", "--only", "folder.lost")
    visit.see("#verdict", "Everything is in order")
    assert b"Nobody has seen this." in content(user.rules) and b"## Money" in content(user.rules)


def a_version_is_found_compared_and_restored(visit):
    page, rules = visit.page, visit.user.rules
    visit.follow("Files")
    visit.see("#files", "131 files")
    assert page.locator("#file-list a").count() < 131
    search = page.get_by_role("searchbox")
    search.fill("CAFE note 119")
    expect(page.locator("#file-list a")).to_have_text(["note 119.md"])
    search.fill("claude.md")
    search.press("ArrowDown")
    page.keyboard.press("Enter")
    first = page.locator("#file li", has_text="First seen")
    first.get_by_role("button", name="Compare").click()
    expect(first).to_contain_text("+Nobody has seen this.")
    visit.look()
    first.get_by_role("button", name="Restore").click()
    expect(visit.dialog).to_contain_text("-Nobody has seen this.")
    visit.press("Restore 1 file")
    expect(visit.toast).to_contain_text("Restored CLAUDE.md")
    assert content(rules) == instructions("Shop").encode()


def a_folder_goes_back_in_time(visit):
    page, skills = visit.page, visit.user.deploy.parent
    before = snapshot(skills)
    shutil.rmtree(visit.user.deploy)
    write(skills / "refund/limits.md", f"# {MARKUP}{REVERSER}\n\n1. Check that the tests pass.\n")
    after = snapshot(skills)
    visit.let_daemon_see()
    visit.follow("What changed")
    page.get_by_label("Folder").fill(".claude/skills")
    page.keyboard.press("Enter")
    expect(page.locator("#changes li")).to_have_text([re.compile("changed.*limits.md"), re.compile("deploy/3 files")])
    visit.press("Diff of", "#changes")
    visit.see("#changes", f"+# {MARKUP}\\u202e")
    visit.look()
    visit.press("Restore to that time")
    expect(visit.dialog).to_contain_text("rollback.md comes back")
    assert snapshot(skills) == after
    visit.press("Restore 4 files")
    visit.hold_toast("Restored 4 files")
    visit.see("#changes", "No change")
    assert snapshot(skills) == before
    visit.press("Undo", "#outcome")
    visit.see("#changes", "4 changes")
    assert snapshot(skills) == after


def a_second_tab_works(visit):
    second = visit.page.context.new_page()
    second.goto(visit.page.get_by_role("link", name=MARKUP).evaluate("link => link.href"))
    expect(second.get_by_role("heading", level=1)).to_have_text(MARKUP)
    second.get_by_role("button", name="Use the dark theme").click()
    expect(visit.page.locator("body")).to_have_css("background-color", BACKGROUNDS["dark"])
    second.evaluate("delete localStorage.theme")

    # A workspace that is gone gets its files back.
    shutil.rmtree(visit.odd)
    visit.let_daemon_see()
    second.get_by_role("link", name="Overview").click()
    second.get_by_role("button", name="Restore its").click()
    second.get_by_role("button", name="Restore 1 file").click()
    expect(second.get_by_role("status")).to_contain_text("Restored")
    assert content(visit.odd / "CLAUDE.md") == instructions(MARKUP).encode()
    second.close()


def a_stopped_daemon_is_plain_and_the_home_may_be_all(visit):
    page = visit.page
    visit.follow("Overview")
    visit.see("#home", "healthy")
    assert page.evaluate(_GREEN_ELEMENTS) > 0
    visit.daemon.stop()
    for view in ("Files", "What changed", "Overview"):
        visit.follow(view)
        expect(page.get_by_role("alert")).to_contain_text("has stopped")
        assert page.evaluate(_GREEN_ELEMENTS) == 0
        assert not re.search("healthy|working|in order", page.inner_text("body") + page.title())
    expect(page.get_by_role("button", name="Recover")).to_be_disabled()
    visit.look()

    # This one has no workspace, so the home is all there is.
    driven.start(visit.world)
    page.goto(visit.world.json("ui")["url"])
    visit.see("#heading", "Homehealthy")
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.locator("#workspaces li")).to_have_count(0)
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("not signed in")


def test_a_visit(world, tmp_path):
    with chromium(tmp_path) as browser:
        page = new_window(browser).new_page()
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        # The browser logs each request that is refused, which some are meant to be.
        page.on("console", lambda one: one.type == "error" and "Failed to load" not in one.text and errors.append(one))
        visit = Visit(world, page)
        page.goto(world.json("-C", visit.user.shop, "ui")["url"])
        the_homes_fault_colours_no_workspace(visit)
        a_repair_is_read_and_undone_by_keyboard(visit)
        several_fixes_are_applied_at_once(visit)
        a_version_is_found_compared_and_restored(visit)
        a_folder_goes_back_in_time(visit)
        a_second_tab_works(visit)
        a_stopped_daemon_is_plain_and_the_home_may_be_all(visit)
        assert errors == []
        assert all(one.startswith("http://127.0.0.1:") for one in requested)
