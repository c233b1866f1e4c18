"""The agent, guarded by healthd.toml and the daemon. It reads its files as any program would."""

import json
import subprocess
import sys
import time
from typing import Any

import yaml
from agent import HERE, answer

SESSION = HERE / "session.json"


def load() -> tuple[dict[str, Any], str, dict[str, Any]]:
    config = yaml.safe_load((HERE / "config.yaml").read_bytes())
    persona = (HERE / "personas" / f"{config['persona']}.md").read_text("utf-8")
    return config, persona, json.loads(SESSION.read_bytes()) if SESSION.exists() else {}


def load_patiently() -> tuple[dict[str, Any], str, dict[str, Any]]:
    """A repair takes a tenth of a second, or two seconds if several files have just changed."""
    for _ in range(200):
        try:
            return load()
        except (OSError, TypeError, ValueError, yaml.YAMLError):
            time.sleep(0.1)
    return load()


def main(message: str) -> None:
    config, persona, session = load_patiently()
    reply = answer(config, persona, session, message)
    SESSION.write_text(json.dumps(session, indent=2) + "\n")
    # This delivers the note, or queues it while the service is down.
    subprocess.run(["healthd", "-C", HERE, "memory", "add", "--", message], check=True, stdout=subprocess.DEVNULL)
    print(reply)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
