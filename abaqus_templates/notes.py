"""The comments that end a deck, and that place its artery and device for the outcomes."""

import hashlib
import os
from pathlib import Path

NOTE = "** cfstudy note:"
_TAIL_BYTES = 1 << 17  # the notes of a metre of vessel


def notes_digest(deck: Path) -> str:
    """A deck's own digest leaves comments out. This reads only its end, so it costs little."""
    try:
        with deck.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            _, *pieces = file.read().split(NOTE.encode())
    except FileNotFoundError:
        return ""
    text = b"".join(piece.partition(b"\n")[0].rstrip() for piece in pieces)
    return hashlib.sha256(text).hexdigest()[:16]
