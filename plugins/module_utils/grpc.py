"""Just enough gRPC for one call on a connection. Nodes have only the standard library, and many lack crictl and etcdctl."""

import socket
import struct
from typing import Any, BinaryIO, Dict, Iterator, List, Optional, Tuple, Union

from .errors import RefitError

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GO_AWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
_END_STREAM = _ACK = 1
_END_HEADERS = 4
_INITIAL_WINDOW_SIZE = 4
_WINDOW = 1 << 30
# Before each message: whether it is compressed, and its length.
_PREFIX_BYTES = 5


class Message:
    """A decoded protobuf message, read by field number."""

    def __init__(self, data: bytes) -> None:
        self._fields: Dict[int, List[Any]] = {}
        position = 0
        while position < len(data):
            tag, position = _read_varint(data, position)
            value: Union[int, bytes]
            if tag & 7 == 0:
                value, position = _read_varint(data, position)
            else:
                size, position = _read_varint(data, position) if tag & 7 == 2 else (8 if tag & 7 == 1 else 4, position)
                value, position = data[position : position + size], position + size
            self._fields.setdefault(tag >> 3, []).append(value)

    def number(self, field: int) -> int:
        return int(self._fields.get(field, [0])[-1])

    def data(self, field: int) -> bytes:
        return bytes(self._fields.get(field, [b""])[-1])

    def text(self, field: int) -> str:
        return str(self.data(field), "utf-8")

    def texts(self, field: int) -> List[str]:
        return [str(data, "utf-8") for data in self._fields.get(field, [])]

    def message(self, *path: int) -> "Message":
        return Message(self.data(path[0])).message(*path[1:]) if path else self

    def mapping(self, field: int) -> Dict[str, str]:
        return {item.text(1): item.text(2) for item in self.messages(field)}

    def messages(self, field: int) -> List["Message"]:
        return [Message(data) for data in self._fields.get(field, [])]


def encode(*values: Union[int, str, bytes, List[str]]) -> bytes:
    """A message whose fields are numbered from 1. Bytes are a nested message, and a list is a repeated field."""
    encoded = b""
    for field, value in enumerate(values, 1):
        if isinstance(value, int):
            encoded += _varint(field << 3) + _varint(value)
            continue
        for item in value if isinstance(value, list) else [value]:
            data = item if isinstance(item, bytes) else item.encode()
            encoded += _varint(field << 3 | 2) + _varint(len(data)) + data
    return encoded


def call(socket_path: str, method: str, request: bytes, timeout: float, metadata: Optional[Dict[str, str]] = None) -> Message:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout)
            connection.connect(socket_path)
            messages = list(stream(connection, method, request, metadata))
    except OSError as error:
        raise RefitError(f"{method} on {socket_path} got no answer: {error}") from None
    if not messages:
        raise RefitError(f"{method} on {socket_path} failed; the daemon's log has the cause")
    return messages[0]


def stream(connection: socket.socket, method: str, request: bytes, metadata: Optional[Dict[str, str]] = None) -> Iterator[Message]:
    """Yields the answer's messages as they arrive. A call that fails has none, or ends early, so its trailers need no decoding."""
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": method,
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
        **(metadata or {}),
    }
    literal_headers = b"".join(
        bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode() for name, value in headers.items()
    )
    connection.sendall(
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, _WINDOW))
        + _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", _WINDOW))
        + _frame(_HEADERS, _END_HEADERS, 1, literal_headers)
        + _frame(_DATA, _END_STREAM, 1, struct.pack(">BI", 0, len(request)) + request)
    )
    pending = bytearray()
    with connection.makefile("rb") as answers:
        for payload in _payloads(connection, answers):
            pending += payload
            while len(pending) >= _PREFIX_BYTES:
                end = _PREFIX_BYTES + int.from_bytes(pending[1:_PREFIX_BYTES], "big")
                if len(pending) < end:
                    break
                yield Message(bytes(pending[_PREFIX_BYTES:end]))
                del pending[:end]


def _payloads(connection: socket.socket, answers: BinaryIO) -> Iterator[bytes]:
    received = 0
    while True:
        header = answers.read(9)
        if len(header) < 9:
            return
        kind, flags = header[3], header[4]
        payload = answers.read(int.from_bytes(header[:3], "big"))
        if kind in (_RESET, _GO_AWAY):
            return
        if kind in (_SETTINGS, _PING) and not flags & _ACK:
            connection.sendall(_frame(kind, _ACK, 0, payload if kind == _PING else b""))
        if kind == _DATA:
            received += len(payload)
            yield payload
        if kind in (_DATA, _HEADERS) and flags & _END_STREAM:
            return
        # The server stops once it has sent a window's worth.
        if received >= _WINDOW // 2:
            more = struct.pack(">I", received)
            connection.sendall(_frame(_WINDOW_UPDATE, 0, 0, more) + _frame(_WINDOW_UPDATE, 0, 1, more))
            received = 0


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _read_varint(data: bytes, position: int) -> Tuple[int, int]:
    number = shift = 0
    while True:
        byte = data[position]
        number |= (byte & 0x7F) << shift
        position, shift = position + 1, shift + 7
        if byte < 0x80:
            return number, position
