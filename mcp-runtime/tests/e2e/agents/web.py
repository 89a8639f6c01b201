"""Small HTTP servers on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


class Handler(BaseHTTPRequestHandler):
    """Speaks HTTP/1.0, so a response ends when its connection closes."""

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing."""

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # An agent may hang up at any time.

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)


def serve(handler: type[Handler]) -> str:
    """Serves on a free port until the process ends, and returns the origin."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
