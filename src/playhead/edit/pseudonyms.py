"""Keyed pseudonyms. Without the key, a pseudonym tells nothing of its value, nor confirms a guess.

What a value becomes is a stored format: users join yesterday's masked data with today's.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from decimal import Context, Decimal
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.edit.fields import text_of

_INTEGER = re.compile(rb"0|-?[1-9][0-9]{0,99}")
_NUMBER = re.compile(rb"-?[0-9][0-9.]*(?:[eE][+-]?[0-9]{1,9})?")
# An integer keeps within these powers of two, and so fits every type that it fitted before.
_BITS = (0, 31, 53, 63, 64)
_ROUNDS = 10


class Pseudonyms:
    def __init__(self, key: str) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        # Slow on purpose, so that trying keys is slow too.
        secret = key.encode(errors="surrogateescape")
        keys = hashlib.scrypt(secret, salt=b"playhead mask 1", n=2**13, r=8, p=1, dklen=96)
        # Each has already taken in the key, which is half the work for a short value.
        self._hashes = {
            kind: hashlib.blake2b(kind, key=keys[:32], digest_size=16)
            for kind in (b"mark", b"text", b"json", b"huge")
        }
        self._for_integers, self._for_digests = (
            Cipher(algorithms.AES(part), modes.ECB()) for part in (keys[32:64], keys[64:])
        )
        self.mark = self._hashed(b"mark", b"").decode()  # tells keys apart

    def of_tokens(self, tokens: Column) -> Column:
        """For JSON values. Text of digits becomes the same digits as that integer does."""
        distinct = tokens.dictionary_encode()
        given = distinct.dictionary
        is_text = pc.starts_with(given, '"')
        texts = columns.from_bytes(
            self.of_texts([*map(text_of, given.filter(is_text).to_pylist())])
        )
        new = pc.replace_with_mask(given, is_text, columns.joined(b'"', texts, b'"'))
        if others := given.filter(is_other := pc.invert(is_text)).to_pylist():
            new = pc.replace_with_mask(new, is_other, columns.from_bytes(self._of_others(others)))
        return new.take(distinct.indices)

    def of_keys(self, keys: Column) -> Column:
        distinct = keys.dictionary_encode()
        new = self.of_texts(distinct.dictionary.to_pylist())
        return columns.from_bytes(new).take(distinct.indices)

    def of_texts(self, texts: Sequence[bytes]) -> list[bytes]:
        integers = list(filter(_INTEGER.fullmatch, texts))
        known = {b"": b""} | dict(zip(integers, self._of_integers(integers), strict=True))
        return [known[text] if text in known else self._hashed(b"text", text) for text in texts]

    def of_digests(self, digests: Numbers) -> Numbers:
        """An event's id is a hash of its record, against which a guess could be tried."""
        blocks = self._for_digests.encryptor().update(digests.astype("<u8").tobytes())
        return np.frombuffer(blocks, "<u8").reshape(-1, 2)

    def _of_others(self, tokens: Sequence[bytes]) -> list[bytes]:
        if all(map(_INTEGER.fullmatch, tokens)):
            return self._of_integers(tokens)
        plain = [it if _INTEGER.fullmatch(it) else _canonical(it) for it in tokens]
        integers = iter(self._of_integers(list(filter(_INTEGER.fullmatch, plain))))
        return [next(integers) if _INTEGER.fullmatch(it) else self._of_other(it) for it in plain]

    def _of_other(self, token: bytes) -> bytes:
        if token == b"null":
            return token
        hashed = self._hashed(b"json", token)
        return b"0.%020d" % int(hashed[:16], 16) if _NUMBER.fullmatch(token) else b'"%b"' % hashed

    def _hashed(self, kind: bytes, value: bytes) -> bytes:
        hashed = self._hashes[kind].copy()
        hashed.update(value)
        return hashed.hexdigest().encode()

    def _of_integers(self, texts: Sequence[bytes]) -> list[bytes]:
        """A permutation, so that no two collide. The sign stays."""
        if not (numbers := list(map(int, texts))):
            return []
        # Counting -1 as 0 gives the negative numbers the same ranges as the others.
        sizes = [~number if number < 0 else number for number in numbers]
        small = np.array([size if size < 2**64 else 0 for size in sizes], np.uint64)
        is_negative = np.array([number < 0 for number in numbers], np.uint64)
        for low, high in pairwise(_BITS):
            least = np.uint64(low and 2**low)
            waiting = np.flatnonzero((small >= least) & (small <= np.uint64(2**high - 1)))
            while len(waiting):  # one that falls below its range is permuted again
                small[waiting] = self._permuted(small[waiting], high, is_negative[waiting])
                waiting = waiting[small[waiting] < least]
        new = (
            permuted if size < 2**64 else int(self._hashed(b"huge", text), 16) | 2**127
            for permuted, size, text in zip(small.tolist(), sizes, texts, strict=True)
        )
        return [b"%d" % (~it if old < 0 else it) for it, old in zip(new, numbers, strict=True)]

    def _permuted(self, numbers: Numbers, bits: int, tweak: Numbers) -> Numbers:
        """A Feistel network over numbers of that many bits, with AES as its round function."""
        encrypt, blocks = self._for_integers.encryptor().update, np.empty((len(numbers), 2), "<u8")
        widths = [bits // 2, bits - bits // 2]
        halves = [numbers & (2 ** widths[0] - 1), numbers >> widths[0]]
        for number in range(_ROUNDS):
            side = number % 2
            blocks[:, 0], blocks[:, 1] = halves[1 - side], tweak << 16 | bits << 8 | number
            noise = np.frombuffer(encrypt(blocks.tobytes()), "<u8")[::2]
            halves[side] = halves[side] ^ noise & (2 ** widths[side] - 1)
        permuted: Numbers = halves[1] << widths[0] | halves[0]
        return permuted


def _canonical(token: bytes) -> bytes:
    """One spelling for equal values, such as 12.50 and 12.5, or 7.0 and 7."""
    if _NUMBER.fullmatch(token):
        number = Decimal(token.decode()).normalize(Context(len(token), Emin=-(10**12), Emax=10**12))
        is_whole = number == number.to_integral_value() and number.adjusted() < 100
        return b"%d" % int(number) if is_whole else str(number).encode()
    try:
        return json.dumps(json.loads(token), sort_keys=True).encode()
    except (ValueError, RecursionError):  # past Python's limits for digits or depth
        return token


@lru_cache(4)
def pseudonyms_for(key: str) -> Pseudonyms:
    return Pseudonyms(key)
