"""AMQP inside a WebSocket, as the service offers it on port 443."""

from websockets.frames import Frame, Opcode
from websockets.server import ServerProtocol


class WebSocket:
    def __init__(self, socket):
        self._socket = socket
        self._protocol = ServerProtocol(subprotocols=["AMQPWSB10"], max_size=None)

    def unwrap(self, data):
        self._protocol.receive_data(data)
        content = b""
        for event in self._protocol.events_received():
            if isinstance(event, Frame):
                content += event.data if event.opcode in (Opcode.BINARY, Opcode.CONT) else b""
            elif event.path.rstrip("/") == "/$servicebus/websocket":
                self._protocol.send_response(self._protocol.accept(event))
            else:
                self._protocol.send_response(self._protocol.reject(404, "Not found"))
        self._flush()
        return content

    def write(self, data):
        if data and self._protocol.state.name == "OPEN":
            self._protocol.send_binary(bytes(data))
            self._flush()

    def _flush(self):
        for data in self._protocol.data_to_send():
            if data:
                self._socket.write(data)
            else:
                self._socket.close()
