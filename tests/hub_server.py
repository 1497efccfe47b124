"""A stand-in for the Hugging Face Hub on loopback: as much of its API as an upload and a download use."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_test"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.repos, self.drops_commits = f"http://127.0.0.1:{self.server_port}", {}, False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def add(self, name, private):
        self.repos[name] = {"private": private, "commits": {"0" * 40: {}}}

    def commit(self, name, revision="main"):
        commits = self.repos[name]["commits"]
        sha = list(commits)[-1] if revision == "main" else revision
        return sha, commits[sha]

    def files(self, name):
        return self.commit(name)[1]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for header in [("Content-Length", len(body)), *headers]:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        path = unquote(urlsplit(self.path).path).removeprefix("/api/models")
        found = re.fullmatch(r"/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?", path)
        if not found or found[1] not in self.server.repos:
            return self.reply({"error": "Repository not found"}, 404, [("X-Error-Code", "RepoNotFound")])
        name, kind, revision, file = found.groups()
        sha, files = self.server.commit(name, revision or "main")
        oids = {path: hashlib.sha1(content).hexdigest() for path, content in files.items()}
        if kind == "tree":
            return self.reply(
                [{"type": "file", "path": p, "size": len(files[p]), "oid": oids[p]} for p in files]
            )
        if kind != "resolve":
            return self.reply({"id": name, "sha": sha, "private": self.server.repos[name]["private"]})
        if file not in files:
            return self.reply({}, 404, [("X-Error-Code", "EntryNotFound"), ("X-Repo-Commit", sha)])
        return self.reply(files[file], headers=[("ETag", oids[file]), ("X-Repo-Commit", sha)])

    do_HEAD = do_GET

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials"}, 401)
        if self.path == "/api/validate-yaml":
            return self.reply({})
        if self.path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            if asked["organization"] != "team":
                return self.reply({"error": "No rights in that namespace"}, 403)
            if not (exists := name in hub.repos):
                hub.add(name, asked.get("private") or asked.get("visibility") == "private")
            return self.reply({"url": f"{hub.url}/{name}"}, 409 if exists else 200)
        name, action = re.match(r"/api/models/([^/]+/[^/]+)/(\w+)", self.path).groups()
        if action == "preupload":
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply(
                {"files": [{"path": file["path"]} | modes for file in json.loads(body)["files"]]}
            )
        if hub.drops_commits:
            return None
        added = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
        sha = hashlib.sha1(body).hexdigest()
        hub.repos[name]["commits"][sha] = hub.files(name) | {
            f["path"]: base64.b64decode(f["content"]) for f in added
        }
        return self.reply({"commitOid": sha, "commitUrl": f"{hub.url}/{name}/commit/{sha}"})
