"""A small HTTP service: `PORT FOLDER`. FOLDER/mode says how it answers.

If FOLDER is named .openclaw, it starts and ends as OpenClaw 2026.9.6's gateway was seen to: it exits 78 on a config
that does not parse, writes a file, exits 78 on a bad key, and then holds a lock, which SIGTERM removes.
"""

import _signal
import _socket
import os
import sys
import time

port, folder = int(sys.argv[1]), sys.argv[2]
REPLIES = {
    "": "200 OK\r\n\r\n",
    "error": "500 Error\r\n\r\n",
    "absent": "404 Not Found\r\n\r\n",
    "draining": '503 Unavailable\r\n\r\n{"ok": false, "status": "draining"}',
}


def read(name):
    try:
        with open(os.path.join(folder, name)) as file:
            return file.read()
    except FileNotFoundError:
        return ""


def put(name, text, mode="w"):
    os.makedirs(os.path.dirname(path := os.path.join(folder, name)), exist_ok=True)
    with open(path, mode) as file:
        file.write(text)
    return path


def end(*_):
    os.unlink(lock)
    os._exit(0)


put("pids", f"{os.getpid()}\n", "a")
is_gateway = os.path.basename(folder).startswith(".openclaw")
if is_gateway:
    if not read("openclaw.json").strip().endswith("}"):
        sys.exit(78)
    put("tmp/agent-cli/openclaw", "#!/bin/sh\n")
    if '"lokal"' in read("openclaw.json"):
        sys.exit(78)
    ticks = read("/proc/self/stat").rpartition(")")[2].split()[19]
    said = f'{{"pid": {os.getpid()}, "stateDir": "{folder}", "port": {port}, "startTime": {ticks}}}\n \t \n'
    lock = put(f"tmp/openclaw-{os.getuid()}/gateway.state.lock", said)
    _signal.signal(_signal.SIGTERM, end)
listener = _socket.socket()
listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
listener.bind(("127.0.0.1", port))
listener.listen(50)
while True:
    link = _socket.socket(fileno=listener._accept()[0])
    try:
        if request := link.recv(4096).decode("latin-1").partition("\r\n")[0]:
            put("requests", request + "\n", "a")
            mode = "" if is_gateway and "healthz" in request and read("mode") == "draining" else read("mode")
            while mode == "drip":
                link.send(b"H")
                time.sleep(0.02)
            link.sendall(f"HTTP/1.0 {REPLIES.get(mode) or f'302 Found{chr(10)}Location: {mode}{2 * chr(10)}'}".encode())
    except OSError:
        pass
    link.close()
