"""Sessions of Claude Code and Gemini CLI that were last used some days ago."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from tests.support.agent_samples import age
from tests.support.world import write


def claude_session(world, days, project="-work-other"):
    record = {"type": "user", "uuid": "a", "parentUuid": None, "message": {"role": "user", "content": "Hello."}}
    path = write(world.home / ".claude/projects" / project / f"{uuid.uuid4()}.jsonl", json.dumps(record) + "\n")
    age(path, days * 86400)
    return path


def gemini_session(world, days):
    """Of the world's project."""
    folder, name = world.home / ".gemini/tmp/my-shop", str(uuid.uuid4())
    write(world.home / ".gemini/projects.json", json.dumps({"projects": {str(world.project): folder.name}}))
    write(folder / ".project_root", str(world.project))
    then = (datetime.now(UTC) - timedelta(days)).isoformat()
    head = {"sessionId": name, "projectHash": "0", "startTime": then, "lastUpdated": then, "kind": "main"}
    said = {"id": "1", "timestamp": then, "type": "user", "content": [{"text": "Hello."}]}
    path = write(
        folder / f"chats/session-{then[:10]}T00-00-{name[:8]}.jsonl", f"{json.dumps(head)}\n{json.dumps(said)}\n"
    )
    age(path, days * 86400)
    return path
