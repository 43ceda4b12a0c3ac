"""Stands between the host and one of the test's servers, to cut or hold up connections."""

import contextlib
import socket
import struct
import threading
from urllib.parse import urlsplit


class Proxy:
    """Shows `allow(bytes, is_request)` all that passes, and resets the connection when it says no."""

    def __init__(self, url, allow):
        self.allow, self.port, self.cuts = allow, urlsplit(url).port, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.port}", f":{self.listener.getsockname()[1]}")
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port))
                for ends in [(client, server, True), (server, client, False)]:
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, target, is_request):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.allow(data, is_request):
                    self.cuts += 1
                    break
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RDWR)
        source.close()
