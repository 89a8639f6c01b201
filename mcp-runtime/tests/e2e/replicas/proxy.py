"""One loopback address in front of whichever Redis is the primary, as a managed service has."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Self


class Link:
    """A client's connection, and the one to Redis that was opened for it."""

    def __init__(self, client: socket.socket, redis: socket.socket) -> None:
        self.client, self.redis = client, redis
        self.is_silent = False

    def forward(self, source: socket.socket, sink: socket.socket, may_pass: Callable[[], bool]) -> None:
        with suppress(OSError):
            while (data := source.recv(65536)) and may_pass():
                if not self.is_silent:
                    sink.sendall(data)
        if not self.is_silent:
            self.cut()

    def cut(self) -> None:
        for end in self.client, self.redis:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, target: int) -> None:
        # The port that new connections go to. With `None`, they are closed at once.
        self.target: int | None = target
        # Asked before each answer from Redis. If it says no, the answer is lost and the connection cut.
        self.may_answer: Callable[[], bool] = lambda: True
        self.links: list[Link] = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        """Runs until the listener is shut down."""
        with suppress(OSError):
            while True:
                self.connect(self.listener.accept()[0])

    def connect(self, client: socket.socket) -> None:
        redis, target = socket.socket(), self.target
        if target is None or redis.connect_ex(("127.0.0.1", target)) != 0:
            client.close()
            redis.close()
            return
        link = Link(client, redis)
        self.links.append(link)
        Thread(target=link.forward, args=(client, redis, lambda: True), daemon=True).start()
        Thread(target=link.forward, args=(redis, client, lambda: self.may_answer()), daemon=True).start()

    def silence(self) -> None:
        """The open connections stay open and carry nothing more, as when a host loses power."""
        for link in self.links:
            link.is_silent = True

    def cut(self) -> None:
        """Closes the open connections."""
        for link in self.links:
            link.cut()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()
