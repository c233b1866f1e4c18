"""What `healthd integrate opencode` writes.

OpenCode has no command hooks, so a plugin calls `healthd hook`. With any plugin, each start waits for npm to install
the plugins' library, which takes over a minute where npm cannot be reached. So the plugin goes only where that
library already is, and never into a project, whose other users may lack it.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from healthd.agents import _loose_json
from healthd.agents.opencode import AGENT, CONFIGS, config_folder
from healthd.layouts.integration import Commands, ConfigFile, Destination, Note, OwnFile, Part, RequiredKey, Server
from healthd.probes.files import exists, read_state

_WITHOUT_PLUGIN = "OpenCode needs healthd's plugin to hear of repairs and loops, and to ask you for consent."


def parts(to: Destination) -> Iterator[Part]:
    folder = to.root / ".opencode" if to.in_project else config_folder(to.root)
    yield Commands(folder / "commands", "{name}.md", "---\ndescription: $summary\n---\n\n$steps\n")
    config = ConfigFile(_config_in(to.root if to.in_project else folder), _loose_json.FORMAT)
    # It writes this key into any config that lacks it.
    yield RequiredKey(config, "$schema", "https://opencode.ai/config.json")
    yield Server(config, AGENT.mcp, {"type": "stdio", "command": to.program, "args": ["mcp"]})
    plugin = folder / "plugins/healthd.js"
    if to.in_project:
        yield Note(f"{_WITHOUT_PLUGIN} `healthd integrate opencode`, without --project, installs it.")
    elif exists(plugin) or exists(folder / "node_modules/@opencode-ai/plugin"):
        source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
        yield OwnFile(plugin, source.replace('"$hook"', json.dumps(to.hook)))
    else:
        yield Note(f"{_WITHOUT_PLUGIN} Start OpenCode once while it can reach npm, then run this command again.")


def _config_in(folder: Path) -> Path:
    """The one that has healthd's entry already, else one that is there."""
    present = [folder / name for name in CONFIGS if exists(folder / name)]
    ours = [path for path in present if b'"healthd"' in read_state(path).data]
    return [*ours, *present, folder / CONFIGS[-1]][0]
