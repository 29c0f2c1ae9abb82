"""WebSocket relays on loopback."""

import json
import socket
import threading
from contextlib import contextmanager, suppress

import pytest


class Listener:
    def __init__(self, port):
        self.port, self.url, self.messages = port, f"ws://127.0.0.1:{port}", []


@contextmanager
def relay(port=0, reading=True):
    """One that is not reading accepts connections, and then lets their buffers fill."""
    server_module = pytest.importorskip("websockets.sync.server")
    from websockets.exceptions import ConnectionClosed

    connections, over = [], threading.Event()

    def handle(connection):
        connections.append(connection)
        if not reading:
            over.wait()
        with suppress(ConnectionClosed):
            for text in connection:
                listener.messages.append(json.loads(text))
                with suppress(ConnectionClosed):
                    connection.send("thanks")

    with server_module.serve(handle, "127.0.0.1", port, max_queue=1, compression=None) as server:
        listener = Listener(server.socket.getsockname()[1])
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield listener
        finally:
            over.set()
            for connection in connections:
                with suppress(OSError):
                    connection.socket.shutdown(socket.SHUT_RDWR)


@contextmanager
def dead_relay(listening=False):
    """A port of our own that refuses connections, or that takes them and never answers."""
    pytest.importorskip("websockets")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        yield Listener(held.getsockname()[1])
