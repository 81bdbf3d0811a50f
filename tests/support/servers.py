"""A web server for a folder, and a proxy that misbehaves. Both listen on loopback only."""

import asyncio
import contextlib
import dataclasses
import functools
import http.server
import os
import re
import socket
import ssl
import subprocess
import threading
from pathlib import Path


@dataclasses.dataclass
class Request:
    method: str
    target: str
    # The names are in lower case.
    headers: dict
    # Of the answer: with its head at a proxy, and without at a web server.
    sent: int = 0

    @property
    def start(self):
        """The first byte that it asks for."""
        return int(re.search(r"\d+", self.headers.get("range", "0"))[0])


class _Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        site = self.server.site
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers)
        site.requests.append(request)
        if answer := site.answer(request):
            return self._send(request, *answer)
        path = Path(self.translate_path(self.path))
        if not site.ranges or not path.is_file():
            return super().do_GET()
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            size, reply = status.st_size, {"ETag": f'"{status.st_mtime_ns}-{status.st_size}"'}
            asked = re.fullmatch(r"bytes=(\d+)-(\d*)", headers.get("range", ""))
            if not asked:
                return self._send(request, 200, reply, file.read())
            first, last = int(asked[1]), min(int(asked[2] or size), size - 1)
            if first >= size:
                return self._send(request, 416, {"Content-Range": f"bytes */{size}"})
            reply["Content-Range"] = f"bytes {first}-{last}/{size}"
            return self._send(request, 206, reply, os.pread(file.fileno(), last + 1 - first, first))

    do_PUT = do_GET  # noqa: N815

    def _send(self, request, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        request.sent = len(body)
        self.wfile.write(body)


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        """Clients hang up when they have enough."""


def make_certificate(folder):
    """A self-signed one for 127.0.0.1, and its key."""
    certificate, key = Path(folder) / "certificate.pem", Path(folder) / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return certificate, key


class WebServer:
    """`with WebServer(folder) as web:` serves it at `web.url`, and logs to `web.requests`.

    Without `ranges` it is Python's own server. `tls` is what `make_certificate` gives. Set
    `answer` to a function of a Request that gives (status, headers, body), or None for the file.
    """

    def __init__(self, folder, ranges=True, tls=None):
        self.ranges, self.requests, self.answer = ranges, [], lambda request: None
        self._server = _Server(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self._server.site = self
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self._server.socket = context.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_port
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


def _hang_up(transport):
    # Closing is not enough, since a forked worker has a copy of the socket.
    with contextlib.suppress(OSError):
        transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
    transport.abort()


class _Upstream(asyncio.Protocol):
    def __init__(self, client):
        self._client = client

    def data_received(self, data):
        self._client.answer(data)

    def connection_lost(self, error):
        self._client.end()


class _Client(asyncio.Protocol):
    def __init__(self, proxy):
        self._proxy, self._upstream, self._received = proxy, None, bytearray()
        self._ending = False

    def connection_made(self, transport):
        self._transport = transport
        transport.set_write_buffer_limits(0)
        self._proxy._open.add(transport)

    def connection_lost(self, error):
        self._proxy._open.discard(self._transport)
        if self._upstream:
            _hang_up(self._upstream)

    def resume_writing(self):
        if self._ending:
            asyncio.get_running_loop().call_soon(_hang_up, self._transport)

    def end(self):
        self._ending = True
        if not self._transport.get_write_buffer_size():
            _hang_up(self._transport)

    def data_received(self, data):
        self._received += data
        if (end := self._received.find(b"\r\n\r\n")) < 0:
            return
        first, *lines = self._received[:end].decode("latin-1").split("\r\n")
        headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
        if len(self._received) < end + 4 + int(headers.get("content-length", 0)):
            return
        whole, self._received = self._received, bytearray()
        self._request = Request(*first.split()[:2], headers)
        self._proxy.requests.append(self._request)
        self._fault, self._number = self._proxy.fault(self._request) or (None, 0)
        if self._fault == "status":
            self._transport.write(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % self._number)
        else:
            asyncio.get_running_loop().call_later(self._proxy.delay, self._forward, whole)

    def _forward(self, request):
        if self._upstream:
            self._upstream.write(request)
        else:
            self._connecting = asyncio.ensure_future(self._connect(request))

    async def _connect(self, request):
        self._upstream, _ = await asyncio.get_running_loop().create_connection(
            lambda: _Upstream(self), "127.0.0.1", self._proxy._port
        )
        if self._transport.is_closing():
            _hang_up(self._upstream)
        else:
            self._upstream.write(request)

    def answer(self, data):
        if self._fault:
            data = data[: self._number - self._request.sent]
        self._request.sent += len(data)
        if not self._transport.is_closing():
            self._transport.write(data)
        if self._fault == "cut" and self._request.sent == self._number:
            self.end()


class Proxy:
    """`with Proxy(port) as proxy:` passes requests at `proxy.url` on, `delay` seconds late.

    Set `fault` to a function of a Request that gives None, ("status", 503), or ("cut", n) or
    ("stall", n), which let n bytes of the answer through.
    """

    def __init__(self, port, delay=0.0):
        self.delay, self.requests, self.fault = delay, [], lambda request: None
        self._port, self._open = port, set()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            self._loop.create_server(lambda: _Client(self), "127.0.0.1", 0, backlog=1024)
        )
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    async def _close(self):
        self._server.close()
        for transport in list(self._open):
            _hang_up(transport)
        await asyncio.sleep(0.01)

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
