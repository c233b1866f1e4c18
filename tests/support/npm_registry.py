"""An npm registry on loopback, which serves real tarballs."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.needs import cached, need, need_program
from tests.support.world import ORIGINAL_ENVIRONMENT


def packed(version):
    def pack(folder):
        command = [need_program("npm"), "pack", "--prefer-offline", "--ignore-scripts", f"bmad-method@{version}"]
        done = subprocess.run(command, cwd=folder, env=ORIGINAL_ENVIRONMENT, capture_output=True, text=True)
        need(done.returncode == 0, f"the npm registry: {done.stderr[-300:]}")

    return (cached(f"bmad-tarball-{version}", pack) / f"bmad-method-{version}.tgz").read_bytes()


def tarball(files):
    """`files` maps each name to bytes, or to the text of a symlink."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def members(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return {one.name: archive.extractfile(one).read() for one in archive if one.isfile()}


class Registry:
    def __init__(self):
        self.files, self.versions, self.requests, self.failures = {}, {}, [], []
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.requests.append((self.path, self.headers["Authorization"]))
                listing = json.dumps({"name": "bmad-method", "versions": registry.versions}).encode()
                body = listing if self.path == "/npm/bmad-method" else registry.files.get(self.path)
                if registry.failures or body is None:
                    self.send_error(registry.failures.pop() if registry.failures else 404)
                    return
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/npm/"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, version, data=None):
        """Returns the path of its tarball."""
        path = f"/npm/bmad-method/-/bmad-method-{version}.tgz"
        self.files[path] = data = data or packed(version)
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        self.versions[version] = {"dist": {"tarball": self.origin + path, "integrity": integrity}}
        return path

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
