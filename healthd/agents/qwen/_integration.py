"""What `healthd integrate qwen` writes."""

from collections.abc import Iterator

from fallbacks.formats import Format
from healthd.agents.qwen import AGENT, own_folder
from healthd.layouts.integration import NO_PROMPTS, Commands, ConfigFile, Destination, Hook, Part, Rule, Server

_CONSENTS = ("--yes", " -y", "trust", "accept", "restore", "end-orphans", "keep-sessions")


def parts(to: Destination) -> Iterator[Part]:
    folder = to.root / ".qwen" if to.in_project else own_folder(to.root)
    settings = ConfigFile(folder / "settings.json", Format.JSONC)
    yield Commands(folder / "commands", "{name}.md", "---\ndescription: $summary\n---\n\n$steps\n")
    for event in AGENT.hooks.events:
        # Unlike Gemini CLI, it takes a timeout below 1,000 for seconds.
        yield Hook(settings, event, {"name": "healthd", "type": "command", "command": to.hook, "timeout": 10}, {})
    for words in _CONSENTS:
        yield Rule(settings, ("permissions", "ask"), f"Bash(*healthd*{words}*)")
    # The three commands are there already, under the names that the prompts would take.
    yield Server(settings, AGENT.mcp, {"command": to.program, "args": ["mcp"], "env": {NO_PROMPTS: "1"}})
