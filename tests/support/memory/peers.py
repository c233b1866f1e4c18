"""basic-memory and mem0's server: mocks with their replies, or with HEALTHD_TEST_SERVERS=1 the real ones."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import needs
from tests.support.memory.rig import free_port, is_listening
from tests.support.world import ORIGINAL_ENVIRONMENT, wait_for

ARE_REAL = bool(ORIGINAL_ENVIRONMENT.get("HEALTHD_TEST_SERVERS"))


def basic_memory(world, scripted):
    """Its URL. It has the projects `main` and `work`, which is the default until a call names the other."""
    if not ARE_REAL:
        tools = {
            "write_note": "title content directory project workspace overwrite output_format",
            "edit_note": "identifier operation content find_text project",
            "delete_note": "identifier is_directory project",
            "read_note": "identifier project",
            "search_notes": "query project",
        }
        return scripted(tools, _Notes().reply).address
    python = ORIGINAL_ENVIRONMENT.get("HEALTHD_TEST_PYTHON312", "python3.12")
    program, port = needs.pip_install("basic-memory==0.24.1", python=python) / "basic-memory", free_port()
    switches = {"AUTO_UPDATE": "false", "NO_PROMOS": "1", "SEMANTIC_SEARCH_ENABLED": "false"}
    env = {f"BASIC_MEMORY_{name}": value for name, value in switches.items()}
    env.update(HOME=str(world.base / "basic"), FASTMCP_CHECK_FOR_UPDATES="off")
    subprocess.run([program, "project", "add", "work", world.base / "basic/work"], env=env, check=True)
    world.start([program, "mcp", "--transport", "streamable-http", "--host", "127.0.0.1", "--port", port], env=env)
    wait_for(lambda: is_listening(port), "basic-memory", 180)
    return f"http://127.0.0.1:{port}/mcp"


class _Notes:
    def __init__(self):
        self._notes, self._project = {}, "work"

    def reply(self, tool, project="", identifier="", content="", **more):
        project = self._project = project or self._project
        if tool == "search_notes":
            return "No results found"
        if tool == "write_note":
            key = project, f"{more.get('directory') or more['folder']}/{more['title']}".lower()
            if key in self._notes and not more.get("overwrite"):
                return "# Error: Note already exists"
            self._notes[key] = content
            return '{"title":"T","permalink":"t","action":"created"}' if "output_format" in more else "# Created note"
        name = identifier.lower()
        if more.get("is_dir") or more.get("is_directory"):
            self._notes = {key: text for key, text in self._notes.items() if not key[1].startswith(f"{name}/")}
            return "# Directory Deleted Successfully"
        key = next((key for key in self._notes if key[0] == project and name in (key[1], key[1].split("/")[-1])), None)
        if tool == "delete_note":
            return json.dumps(self._notes.pop(key, None) is not None)
        if key is None:
            return f"# Note Not Found in {project}"
        if tool == "read_note":
            return f"---\ntitle: T\n---\n\n{self._notes[key]}"
        old = self._notes[key]
        self._notes[key] = old.replace(more["find_text"], content) if "find_text" in more else f"{old}\n{content}"
        return f"# Edited note ({more['operation']})"


class Mem0:
    """mem0's hosted API, after its client's source, with its MCP server in front."""

    # The server has no setting for the API's address.
    _LAUNCHER = (
        "import functools, sys, mem0_mcp_server.server as s;"
        "s.MemoryClient = functools.partial(s.MemoryClient, host=sys.argv[1]); s.main()"
    )

    def __init__(self, scripted):
        self.memories, self.failure, self.writes, self._made = {}, None, 0, 0
        """`failure` is the status and body with which writes are answered."""
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Mem0Api)
        self._http.mem0 = self
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        if ARE_REAL:
            python = needs.pip_install("mem0-mcp-server==0.2.1", "mem0ai==2.2.1", "mcp==1.30.0") / "python"
            command = [python, "-c", self._LAUNCHER, f"http://127.0.0.1:{self._http.server_port}"]
            self.upstream = ["--", "env", "MEM0_API_KEY=made-up", "MEM0_TELEMETRY=false", *map(str, command)]
        else:
            tools = {"add_memory": "text", "search_memories": "query filters", "get_memories": "filters"}
            tools |= {"get_memory": "memory_id", "delete_memory": "memory_id", "update_memory": "memory_id text"}
            self.upstream = ["--url", scripted(tools, self._reply).address]

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def api(self, verb, id="", text=""):
        if verb in ("add", "update", "delete"):
            self.writes += 1
            if self.failure:
                return self.failure
        if verb == "add":
            self._made += 1
            self.memories[f"m{self._made}"] = text
            return 200, {"event_id": "e", "status": "PENDING"}
        if not id:
            # A first page.
            return 200, {"results": [{"id": id, "memory": text} for id, text in list(self.memories.items())[:2]]}
        if id not in self.memories:
            return 404, {"error": "Memory not found!"}
        if verb == "delete":
            del self.memories[id]
            return 200, {"message": "Memory deleted successfully!"}
        self.memories[id] = text or self.memories[id]
        return 200, {"id": id, "memory": self.memories[id]}

    def _reply(self, tool, memory_id="", text="", **_):
        status, body = self.api(tool.partition("_")[0], memory_id, text)
        error = {"error": body.get("detail", json.dumps(body)), "status": None, "payload": None}
        return json.dumps(body if status == 200 else error)


class _Mem0Api(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _answer(self):
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        id = "".join(re.findall(r"/v1/memories/(\w+)", self.path))
        verb = "add" if "/add/" in self.path else {"PUT": "update", "DELETE": "delete"}.get(self.command, "get")
        text = sent["messages"][0]["content"] if verb == "add" else sent.get("text", "")
        account = 200, {"org_id": "o", "project_id": "p"}
        status, body = account if "/ping/" in self.path else self.server.mem0.api(verb, id, text)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_PUT = do_DELETE = _answer
