"""What `healthd integrate cline` writes."""

from collections.abc import Iterator
from pathlib import Path

from healthd.agents.cline import AGENT, extension_folders, own_folder
from healthd.agents.cline._files import SERVERS_FILE, servers_file
from healthd.layouts.integration import Commands, ConfigFile, Destination, Note, OwnFile, Part, Server
from healthd.probes.files import exists


def parts(to: Destination) -> Iterator[Part]:
    folder = to.root / ".cline" if to.in_project else own_folder(to.root)
    yield Commands(folder / "workflows", "{name}.md", "---\ndescription: $summary\n---\n\n$steps\n")
    # With this suffix a hook need not be executable, and leaves the bare name to the user.
    for event in ("TaskStart", "PostToolUse"):
        yield OwnFile(folder / f"hooks/{event}.sh", f"{to.hook}\n")
    if to.in_project:
        yield Note("Cline has no MCP servers for one project. For healthd's tools, run `healthd integrate cline`.")
    else:
        of_editors = (Path(one, SERVERS_FILE) for one in extension_folders(to.root))
        for path in (servers_file(to.root), *filter(exists, of_editors)):
            yield Server(ConfigFile(path), AGENT.mcp, {"command": to.program, "args": ["mcp"], **to.env})
    yield Note("Cline takes nothing from a hook at the start of a task. Type /diagnose to hear of open faults.")
    yield Note("Cline has no rule that asks before one command, so with auto-approval it can run `healthd trust`.")
