"""What the stand-in servers share: a certificate, and an HTTP server on threads."""

import contextlib
import socket
import socketserver
import ssl
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import trustme


class Certificate:
    """A server's TLS `context`, and the `ca_file` that makes a client trust it."""

    def __init__(self):
        authority = trustme.CA()
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("localhost", "127.0.0.1").configure_cert(self.context)
        self._folder = tempfile.TemporaryDirectory(prefix="standin-")
        self.ca_file = str(Path(self._folder.name, "ca.pem"))
        authority.cert_pem.write_to_path(self.ca_file)

    def close(self):
        self._folder.cleanup()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self):
        self.server.answer(self)

    do_POST = do_PUT = do_HEAD = do_OPTIONS = do_GET

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


class ThreadedServer(socketserver.ThreadingTCPServer):
    """Serves on a free port from the moment it is made. Subclasses define `answer(handler)`."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, tls_context=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.port = self.server_address[1]
        self.connections = 0
        self._tls_context = tls_context
        self._sockets = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def open_connections(self):
        return len(self._sockets)

    def close_connections(self):
        """Hang up on every client, as a service does with idle ones."""
        for client in self._sockets.copy():
            with contextlib.suppress(OSError):
                socket.socket.shutdown(client, socket.SHUT_RDWR)

    def get_request(self):
        client, address = super().get_request()
        if self._tls_context:
            # The handshake is left to the client's own thread, so that it holds up no other.
            client = self._tls_context.wrap_socket(
                client, server_side=True, do_handshake_on_connect=False
            )
        self.connections += 1
        self._sockets.add(client)
        return client, address

    def close_request(self, request):
        self._sockets.discard(request)
        super().close_request(request)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def stop_listening(self):
        self.shutdown()
        self.server_close()

    def close(self):
        self.stop_listening()
        self.close_connections()

    def __exit__(self, *exception):
        self.close()
