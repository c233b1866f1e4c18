"""The agent, guarded by its own calls. It needs no daemon."""

import json
import sys
import urllib.request

from agent import HERE, answer

from fallbacks import MemoryQueue, find_config, find_persona, load_state, parse, save_state

SESSION = HERE / "session.json"


def send(url: str, note: str) -> None:
    body = json.dumps({"note": note}).encode()
    request = urllib.request.Request(f"{url}/notes", body, {"Content-Type": "application/json"})
    urllib.request.urlopen(request, timeout=5).close()


def chat(message: str) -> str:
    found = find_config("config.yaml", HERE, default=HERE / "config.example.yaml").candidate
    if found is None:
        sys.exit("There is no config, and no template.")
    config = parse(found.data, "yaml")
    persona = find_persona(config["persona"], HERE / "personas").candidate
    assert persona is not None, "There is always a generic one."
    session = load_state(SESSION)
    if session.backup:
        print(f"The session was repaired. Lost: {'; '.join(session.lost) or 'nothing'}.", file=sys.stderr)
    reply = answer(config, persona.data.decode(), session.value, message)
    save_state(SESSION, session.value)
    MemoryQueue(HERE / ".queue", lambda note: send(config["memory"], note)).put(message)
    return reply


def act(action: str) -> str:
    from healthd import api

    actions = {"/diagnose": api.diagnose, "/recover": api.recover, "/fallback": api.fallback}
    report = actions[action](HERE)
    return "\n".join(
        [*(one.summary for one in report.actions), *(one.message for one in report.findings), report.status]
    )


if __name__ == "__main__":
    text = " ".join(sys.argv[1:])
    print(act(text) if text in ("/diagnose", "/recover", "/fallback") else chat(text))
