"""Blobs are kept as git keeps loose objects, so git can read them as they are."""

import hashlib
import zlib


def pack(content: bytes) -> bytes:
    return zlib.compress(_header(content) + content, 1)


def unpack(data: bytes) -> bytes:
    return zlib.decompress(data).partition(b"\0")[2]


def identify(content: bytes, digits: int = 64) -> str:
    """A repository's ids have 40 digits or 64."""
    return hashlib.new("sha1" if digits == 40 else "sha256", _header(content) + content).hexdigest()


def _header(content: bytes) -> bytes:
    return b"blob %d\0" % len(content)
