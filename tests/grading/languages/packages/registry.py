"""A package registry on loopback, for Python and npm alike, that holds only what a test publishes."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.requests = []
        self.status = 200

    def wheel(self, name, version="1.0", requires=(), files=None):
        info = f"{name}-{version}.dist-info"
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        contents = {
            f"{name}/__init__.py": f"VERSION = {version!r}\ndef main(): print(VERSION)",
            f"{info}/METADATA": "\n".join(metadata + [f"Requires-Dist: {line}" for line in requires]),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main",
            f"{info}/RECORD": "",
            **(files or {}),
        }
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for path, text in contents.items():
                archive.writestr(path, text)
        self._list(name, f"{name}-{version}-py3-none-any.whl", data.getvalue())

    def source_package(self, name, **files):
        inside = {f"{name}-1.0/{path}": text for path, text in files.items()}
        self._list(name, f"{name}-1.0.tar.gz", tarball(inside))

    def node_package(self, name, version="1.0.0", **fields):
        manifest = {"name": name, "version": version, "bin": {name.rpartition("/")[2]: "bin.js"}, **fields}
        data = tarball(
            {
                "package/package.json": json.dumps(manifest),
                "package/index.js": f"exports.version = '{version}'",
                "package/bin.js": f"#!/usr/bin/env node\nconsole.log('{version}')",
            }
        )
        self.pages[path := f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"] = data
        digest = base64.b64encode(hashlib.sha512(data).digest()).decode()
        manifest["dist"] = {"tarball": self.url + path, "integrity": f"sha512-{digest}"}
        versions = json.loads(self.pages.get(f"/{name}", "{}")).get("versions", {}) | {version: manifest}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.pages[f"/{name}"] = json.dumps(listing).encode()
        return self.url + path

    def _list(self, name, file, data):
        self.pages[f"/files/{file}"] = data
        link = f'<a href="/files/{file}">{file}</a>'.encode()
        self.pages[f"/simple/{name}/"] = self.pages.get(f"/simple/{name}/", b"") + link


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path.replace("%2F", "/"))
        self.send_response(404 if page is None and self.server.status == 200 else self.server.status)
        self.send_header("Content-Type", "text/html" if "/simple/" in self.path else "application/json")
        self.send_header("Content-Length", str(len(page or b"")))
        self.end_headers()
        return page or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def buildable(name, first="pass"):
    """The files of a Python package that is its own build backend, which runs `first` if it can."""
    backend = f"""import zipfile
def build_wheel(folder, *_, **__):
    try:
        {first}
    except OSError:
        pass
    with zipfile.ZipFile(f"{{folder}}/{name}-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("{name}.py", "")
        wheel.writestr("{name}-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: {name}\\nVersion: 1.0")
        wheel.writestr("{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("{name}-1.0.dist-info/RECORD", "")
    return "{name}-1.0-py3-none-any.whl"
"""
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    return {"pyproject.toml": settings, "backend.py": backend}


def tarball(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()
