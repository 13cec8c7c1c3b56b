"""TLS and OAUTHBEARER in front of the mock cluster, which has neither."""

import re
import socket
import socketserver
import struct
import time
from contextlib import suppress

from tests.standins.identity import claims
from tests.standins.serving import Certificate, ThreadedServer

_HANDSHAKE, _API_VERSIONS, _AUTHENTICATE = 17, 18, 36
_AUTHENTICATION_FAILED = 58
_HOST = b"127.0.0.1"


class KafkaGateway(ThreadedServer):
    """Clients use `bootstrap_servers` and trust `ca_file`.

    `tokens` are those presented. Expired ones are turned down, and with `refuse` all are.
    """

    def __init__(self, kafka):
        self.tokens, self.refuse = [], False
        self.broker_port = int(kafka.bootstrap_servers.rpartition(":")[2])
        self._certificate = Certificate()
        self.ca_file = self._certificate.ca_file
        super().__init__(self._certificate.context)
        self.RequestHandlerClass = _Relay
        self.bootstrap_servers = f"127.0.0.1:{self.port}"

    def close(self):
        super().close()
        self._certificate.close()


class _Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        address = _HOST.decode(), self.server.broker_port
        with suppress(EOFError), socket.create_connection(address) as broker:
            while True:
                reply = self._answer(_read(self.rfile.read), broker)
                self.wfile.write(_sized(reply))

    def _answer(self, request, broker):
        api, version = struct.unpack_from(">hh", request)
        correlation = request[4:8]
        if api == _HANDSHAKE:
            return correlation + struct.pack(">hih", 0, 1, 11) + b"OAUTHBEARER"
        if api == _AUTHENTICATE:
            return correlation + self._authenticate(request)
        broker.sendall(_sized(request))
        reply = _read(lambda size: broker.recv(size, socket.MSG_WAITALL))
        if api == _API_VERSIONS:
            return _with_sasl(reply, version)
        # The broker names itself in its replies, and clients would go there directly.
        itself, gateway = (
            _HOST + port.to_bytes(4) for port in (self.server.broker_port, self.server.port)
        )
        return reply.replace(itself, gateway)

    def _authenticate(self, request):
        token = re.search(rb"auth=Bearer ([^\x01]+)", request)[1].decode()
        self.server.tokens.append(token)
        is_refused = self.server.refuse or time.time() >= claims(token)["exp"]
        code, reason = (_AUTHENTICATION_FAILED, b"Unauthorized") if is_refused else (0, b"")
        return struct.pack(">hh", code, len(reason)) + reason + _sized(b"")


def _with_sasl(reply, version):
    if reply[4:6] != b"\0\0":
        return reply
    is_compact = version >= 3
    end = 7 if is_compact else 10
    count = (int.from_bytes(reply[6:end]) + 2).to_bytes(end - 6)
    added = [struct.pack(">hhh", *api) for api in ((_HANDSHAKE, 0, 1), (_AUTHENTICATE, 0, 0))]
    return reply[:6] + count + b"".join(api + b"\0" * is_compact for api in added) + reply[end:]


def _read(read):
    if len(size := read(4)) < 4:
        raise EOFError
    return read(int.from_bytes(size))


def _sized(content):
    return len(content).to_bytes(4) + content
