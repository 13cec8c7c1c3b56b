"""An Avro file's blocks. fastavro decodes them, but sets no limit on what a block unpacks to."""

import bz2
import json
import lzma
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import IO, Any

import pyarrow as pa

from playhead.core.errors import BadInput
from playhead.core.limits import EXPANSION_FACTOR, EXPANSION_FLOOR, MEGABYTE
from playhead.core.text import shortened
from playhead.read.avro_scan import AvroPiece
from playhead.read.files import DataFile

MAGIC = b"Obj\x01"
_PIECE_BYTES, _BLOCK_BYTES, _SYNC_BYTES = MEGABYTE, 64 * MEGABYTE, 16


def _snappy(data: bytes, limit: int) -> bytes:
    size = _unsigned(BytesIO(data))
    return bytes(limit if size >= limit else pa.decompress(data[:-4], size, "snappy"))


_CODECS: dict[str, Callable[[bytes, int], bytes]] = {
    "null": lambda data, limit: data,
    "deflate": lambda data, limit: zlib.decompressobj(-15).decompress(data, limit),
    "snappy": _snappy,
    "zstandard": lambda data, limit: pa.input_stream(pa.py_buffer(data), "zstd").read(limit),
    "bzip2": lambda data, limit: bz2.BZ2Decompressor().decompress(data, limit),
    "xz": lambda data, limit: lzma.LZMADecompressor().decompress(data, limit),
}


def avro_pieces(file: DataFile) -> Iterator[AvroPiece]:
    place, size = 1, 0
    with file.path.open("rb") as stream:
        try:
            schema, codec, sync = _header(stream, file)
            piece = AvroPiece(file.name, schema, place, [])
            for count, data in _blocks(stream, codec, sync, file):
                piece.blocks.append((count, data))
                place, size = place + count, size + len(data)
                if size >= _PIECE_BYTES:
                    yield piece
                    piece, size = AvroPiece(file.name, schema, place, []), 0
        except EOFError:
            words = f"is cut short, at byte {stream.tell():,}. Copy it again, once it is written."
            raise BadInput("the Avro file ", words, place=file.name, line=place) from None
        except (ValueError, KeyError, OSError, RecursionError, zlib.error, lzma.LZMAError):
            words = f"is damaged, before byte {stream.tell():,}. Copy it again."
            raise BadInput("the Avro file ", words, place=file.name, line=place) from None
    if piece.blocks:
        yield piece


def _header(stream: IO[bytes], file: DataFile) -> tuple[Any, str, bytes]:
    if _exactly(stream, len(MAGIC)) != MAGIC:
        raise BadInput("is no Avro file. Give it the extension of what it is.", place=file.name)
    meta = {}
    while count := _long(stream):
        if count < 0:
            _long(stream)  # the size in bytes
        for _ in range(abs(count)):
            name = _exactly(stream, _long(stream))
            meta[name] = _exactly(stream, _long(stream))
    if (codec := meta.get(b"avro.codec", b"null").decode()) not in _CODECS:
        words = f"is packed with {shortened(codec)!r}. Save it with one of {', '.join(_CODECS)}."
        raise BadInput(words, place=file.name)
    return json.loads(meta[b"avro.schema"]), codec, _exactly(stream, _SYNC_BYTES)


def _blocks(
    stream: IO[bytes], codec: str, sync: bytes, file: DataFile
) -> Iterator[tuple[int, bytes]]:
    left = max(file.size * EXPANSION_FACTOR, EXPANSION_FLOOR)
    while stream.tell() < file.size:
        count, packed = _long(stream), _exactly(stream, _long(stream))
        if _exactly(stream, _SYNC_BYTES) != sync:
            raise ValueError
        data = _CODECS[codec](packed, _BLOCK_BYTES)
        if (left := left - len(data)) < 0 or len(data) >= _BLOCK_BYTES:
            raise BadInput(
                f"unpacks to more than {EXPANSION_FACTOR} times its size, or to more than "
                f"{_BLOCK_BYTES // MEGABYTE} MB in one block, which are the limits. If it is "
                "genuine, save it unpacked and in smaller blocks.",
                place=file.name,
            )
        if not 0 <= count <= len(data):
            raise ValueError
        if count or data:
            yield count, data


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size <= _BLOCK_BYTES:
        raise ValueError
    if len(data := stream.read(size)) < size:
        raise EOFError
    return data


def _long(stream: IO[bytes]) -> int:
    number = _unsigned(stream)
    return (number >> 1) ^ -(number & 1)


def _unsigned(stream: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = _exactly(stream, 1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError
