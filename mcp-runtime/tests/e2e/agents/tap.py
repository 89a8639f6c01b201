"""A proxy between the agent and the server, which changes nothing and records what the agent sends."""

import json
from http.client import HTTPConnection

from web import Handler, Json, serve

# These describe one connection, and so are not passed on.
HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding"}


class Tap:
    def __init__(self, server_address: str) -> None:
        self.messages: list[Json] = []
        messages = self.messages

        class Forwarder(Handler):
            def forward(self) -> None:
                body = self.read_body()
                if body:
                    messages.append(json.loads(body))
                headers = {name: value for name, value in self.headers.items() if name.lower() not in HOP_HEADERS}
                server = HTTPConnection(server_address)
                server.request(self.command, self.path, body, headers)
                with server.getresponse() as response:
                    self.send_response_only(response.status)
                    for name, value in response.getheaders():
                        if name.lower() not in HOP_HEADERS:
                            self.send_header(name, value)
                    self.send_header("Connection", "close")
                    self.end_headers()
                    # Each piece goes on as it comes, since the timing of a stream is under test.
                    while piece := response.read1():
                        self.wfile.write(piece)

            do_GET = do_POST = do_DELETE = forward

        self.origin = serve(Forwarder)

    def sent(self, method: str) -> list[Json]:
        """The parameters of each request with this method."""
        return [message.get("params", {}) for message in self.messages if message.get("method") == method]

    def declaration(self) -> tuple[str, Json]:
        """The agent's revision and capabilities. An older one says them once, and a newer one in each call."""
        if handshakes := self.sent("initialize"):
            return handshakes[-1]["protocolVersion"], handshakes[-1]["capabilities"]
        meta = self.sent("tools/call")[-1]["_meta"]
        return meta["io.modelcontextprotocol/protocolVersion"], meta["io.modelcontextprotocol/clientCapabilities"]
