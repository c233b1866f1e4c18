"""Real Chromium, which reaches only loopback, and a Claude Code user's files for it to show."""

import contextlib
import os
from types import SimpleNamespace

from playwright.sync_api import expect, sync_playwright

from tests.support.agent_samples import dumps
from tests.support.needs import need_program
from tests.support.world import write

TOKEN = "ghp_" + "a1B2" * 9
LOOKS = [("light", 1280), ("dark", 1280), ("dark", 360), ("light", 360)]
"""In this order, each differs from the last in one thing."""
_OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# The page asks the daemon for news every two seconds.
_POLL_SOONER = "{ const set = setTimeout; window.setTimeout = (work, ms) => set(work, ms === 2000 ? 400 : ms); }"
_RULES = {
    "Commands": "Run `make test` before each commit, and `make lint` before each push.",
    "Money": "Amounts are whole cents. Never use a float for a price, a tax or a refund.",
    "Migrations": "Never edit a migration that has been merged. Add a new one, and test that it can be reversed.",
    "Payments": "Calls to the payment provider go through `billing/client.py`, which retries and logs them.",
    "Style": "Keep functions short, name things for what they are, and leave no commented-out code.",
    "Reviews": "A change to checkout needs a test that goes from the basket to the receipt.",
}


@contextlib.contextmanager
def chromium(home):
    environment = {name: os.environ[name] for name in ("PATH", "FONTCONFIG_FILE") if name in os.environ}
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        options = {"executable_path": need_program("chromium"), "args": _OFFLINE}
        with contextlib.closing(playwright.chromium.launch(**options, env={**environment, "HOME": str(home)})) as one:
            yield one


def new_window(browser, **options):
    window = browser.new_context(color_scheme="light", reduced_motion="reduce", locale="en-GB", **options)
    window.add_init_script(_POLL_SOONER)
    return window


def take_look(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    if page.viewport_size != (size := {"width": width, "height": 800}):
        page.set_viewport_size(size)


def instructions(title, count=None):
    return f"# {title}\n" + "".join(f"\n## {name}\n\n{rule}\n" for name, rule in list(_RULES.items())[:count])


def skill(folder, *more):
    write(
        folder / "SKILL.md", f"---\nname: {folder.name}\ndescription: How to {folder.name}\n---\n\nFollow the steps.\n"
    )
    for name in more:
        write(folder / name, f"# {name}\n\n1. Check that the tests pass.\n")
    return folder


def claude_user(world):
    shop, blog = world.home / "code/shop", world.home / "code/blog"
    write(world.home / ".claude/CLAUDE.md", instructions("Everywhere"))
    skill(world.home / ".claude/skills/commit")
    write(blog / "CLAUDE.md", instructions("Blog", 1))
    write(blog / ".claude/settings.json", dumps({"model": "sonnet"}))
    write(shop / ".claude/settings.json", dumps({"permissions": {"allow": ["Bash(make test)"]}}))
    write(
        shop / ".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews code\n---\n\nRead the diff.\n"
    )
    skill(shop / ".claude/skills/refund", "limits.md")
    return SimpleNamespace(
        shop=shop,
        blog=blog,
        settings=write(world.home / ".claude/settings.json", dumps({"model": "opus", "env": {"REGION": "eu"}})),
        rules=write(shop / "CLAUDE.md", instructions("Shop")),
        deploy=skill(shop / ".claude/skills/deploy", "checklist.md", "rollback.md"),
        mcp=write(shop / ".mcp.json", dumps({"mcpServers": {"github": {"command": "true", "env": {"TOKEN": TOKEN}}}})),
    )
