"""A Python package index on loopback, with wheels that are made on demand."""

from __future__ import annotations

import contextlib
import io
import threading
import zipfile
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FUNCTIONS = 100


class Index(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple/"
        self.pages: dict[str, bytes] = {}
        self.requests: list[str] = []

    def publish(self, name: str, modules: int = 0) -> None:
        """The package has `answer`, and that many modules for pip to unpack."""
        wheel = f"{name}-1.0-py3-none-any.whl"
        self.pages[f"/simple/{name}/"] = f'<!DOCTYPE html><a href="{wheel}">{wheel}</a>'.encode()
        self.pages[f"/simple/{name}/{wheel}"] = _wheel(name, modules)


@contextlib.contextmanager
def serving() -> Iterator[Index]:
    with Index() as index:
        threading.Thread(target=index.serve_forever).start()
        try:
            yield index
        finally:
            index.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Index

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path, b"")
        self.send_response(200 if page else 404)
        self.send_header("Content-Type",
                         "text/html" if self.path.endswith("/") else "application/octet-stream")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, format: str, *arguments: object) -> None:
        """The terminal is the table's."""


def _wheel(name: str, modules: int) -> bytes:
    source = "".join(f"def f{n}(x):\n    return x + {n}\n" for n in range(FUNCTIONS))
    about = f"{name}-1.0.dist-info"
    files = {f"{name}/m{n}.py": source for n in range(modules)} | {
        f"{name}/__init__.py": "answer = 42\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return archive.getvalue()
