"""`python -m tests.web.screenshots` renews docs/images/page.png. Given a folder, it puts every screen there too."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import driven
from tests.support.browser import LOOKS, chromium, claude_user, instructions, new_window, take_look
from tests.support.world import REPOSITORY, World, wait_for, write


def screens(world, page):
    """Brings the page to each screen in turn, and yields its name."""

    def press(name, role="button"):
        page.get_by_role(role, name=name).first.click()

    def see(text):
        expect(page.locator("body")).to_contain_text(text)

    user = claude_user(world)
    daemon = driven.start(world, user.shop, user.blog)
    page.goto(world.json("ui")["url"])
    see("Everything is in order")
    yield "home"

    daemon.wait_for_copy(write(user.rules, instructions("Shop") + "\n## Releases\n\nRelease on Tuesdays.\n"))
    whole = user.mcp.read_bytes()
    user.mcp.write_bytes(whole[:105])
    wait_for(lambda: user.mcp.read_bytes() == whole)
    shutil.rmtree(user.deploy)
    write(user.rules, instructions("Shop", 1))
    press("shop", "link")
    see("2 problems")
    yield "overview"
    press("Review all")
    expect(page.get_by_role("dialog")).to_be_visible()
    yield "review"
    press("Cancel")

    press("Files", "link")
    see("SKILL.md")
    yield "files"
    press("CLAUDE.md", "link")
    page.get_by_role("button", name="Compare").nth(1).click()
    see("-## Money")
    yield "versions"

    press("What changed", "link")
    press("Diff of")
    see("-## Money")
    yield "changes"
    press("Restore to that time")
    expect(page.get_by_role("dialog")).to_be_visible()
    yield "restore"
    press("Restore 4 files")
    see("Restored 4 files")
    yield "restored"

    press("Undo")
    press("Overview", "link")
    press("Accept as it is")
    page.get_by_role("button", name="Accept", exact=True).click()
    see("Reopen")
    write(user.shop / ".claude/settings.json", '{\n  "permissions": {"allow": = ["Bash(make lint)"]}\n}\n')
    press("Enter safe mode")
    see("These go back")
    yield "safe-mode"

    daemon.stop()
    see("does not answer")
    yield "stopped"


def main(folder=None):
    with pytest.MonkeyPatch.context() as patch, World(patch, show_logs=False) as world, chromium(world.base) as browser:
        page = new_window(browser, device_scale_factor=1.25).new_page()
        page.on("pageerror", print)
        for name in screens(world, page):
            for scheme, width in LOOKS if folder else ():
                take_look(page, scheme, width)
                is_modal = page.get_by_role("dialog").is_visible()
                page.screenshot(path=folder / f"{name}-{scheme}-{width}.png", full_page=not is_modal)
            take_look(page, *LOOKS[0])
            if name == "overview":
                page.mouse.move(0, 0)
                last = page.locator("#timeline").bounding_box()
                page.set_viewport_size({"width": 1280, "height": int(last["y"] + last["height"]) + 15})
                assert str(world.base) not in page.inner_text("body")
                page.screenshot(path=REPOSITORY / "docs/images/page.png")


if __name__ == "__main__":
    main(*(Path(name).absolute() for name in sys.argv[1:]))
