"""A memory service on plain HTTP, which keeps its notes in notes.jsonl."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

NOTES = Path(__file__).with_name("notes.jsonl")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        wanted = parse_qs(urlsplit(self.path).query).get("q", [""])[0].lower()
        notes = [json.loads(line) for line in NOTES.read_text().splitlines()]
        self.reply([note for note in notes if wanted in note["note"].lower()])

    def do_POST(self) -> None:
        note = {"note": json.loads(self.rfile.read(int(self.headers["Content-Length"])))["note"]}
        with NOTES.open("a") as file:
            file.write(json.dumps(note) + "\n")
        self.reply(note)

    def reply(self, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    NOTES.touch()
    HTTPServer(("127.0.0.1", 8377), Handler).serve_forever()
