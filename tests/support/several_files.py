"""A model of three small files, and a server on loopback that publishes them."""

import hashlib
import json
import os
import re
from contextlib import contextmanager

from anyplay_adapters.models.native.adapter import NativeAdapter
from anyplay_adapters.models.native.components import Component, DownloadSource, holding
from anyplay_adapters.protocol import Card, ModelError, Text
from support.servers import serving

COMMIT = "b" * 40
FILES = {"brain/a.txt": b"good", "brain/b.txt": b"good", "eye.pt": b"good" + bytes(range(256)) * 4000, "README": b""}
BRAIN = [DownloadSource("absent/kit"), DownloadSource("lab/kit", "brain")]
CHECK = "support.several_files:check"


def check(path, others):
    file = path / "a.txt" if path.is_dir() else path
    if not file.read_bytes().startswith(b"good"):
        raise ModelError(f"{file} is not good.")


class Several(NativeAdapter):
    card = Card("Three small files.")
    components = (
        Component("brain", "brain", 8, "MIT", BRAIN, CHECK, holding("a.txt", "b.txt")),
        Component("eye", "eye", 1_024_004, "MIT", [DownloadSource("lab/kit", "eye.pt")], CHECK),
        Component("ear", "ear", 1_024_004, "CC-BY-NC-4.0", [DownloadSource(os.environ.get("EAR", ""))], CHECK),
    )

    def generate(self, request, emit):
        emit(Text(json.dumps({option: str(path) for option, path in self.paths().items()})))


@contextmanager
def publishing(monkeypatch, folder):
    """While `server.cut` names a file, only its first half is sent. `server.statuses` makes files fail."""

    def answer(request):
        if "absent" in request.path:
            return request.send({"error": "Not found"}, 404)
        if "/tree/" in request.path:
            return request.send([{"type": "file", "path": n, "size": len(d), "oid": COMMIT} for n, d in FILES.items()])
        if "/api/" in request.path:
            return request.send({"id": "lab/kit", "sha": server.commit})
        name = request.path.rpartition("/main/")[2].lstrip("/")
        if request.command == "GET" and name in server.statuses:
            return request.send({"error": "No"}, server.statuses[name])
        start = int(re.sub(r"\D", "", request.headers.get("Range", "0")))
        data = FILES[name.replace("ear", "eye")][start:]
        sent = data[: len(data) // 2] if server.cut == name else data
        tag = json.dumps(hashlib.sha1(f"{name} {server.version}".encode()).hexdigest())
        return request.send(
            sent, 206 if start else 200, Content_Length=len(data), ETag=tag, X_Repo_Commit=server.commit
        )

    with serving(answer) as server:
        server.cut, server.version, server.commit, server.statuses = "", 1, COMMIT, {}
        ear = Several.components[2]
        monkeypatch.setenv("EAR", f"{server.url}/ear.pt")
        monkeypatch.setitem(vars(ear), "sources", [DownloadSource(os.environ["EAR"])])
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(folder / "hf"))
        monkeypatch.setenv("HF_HUB_CACHE", str(folder / "hf/hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder / "hf/hub"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield server
