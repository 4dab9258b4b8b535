"""Short ids for texts. They are stored, so the method may not change."""

import hashlib


def digest(text: str, size: int = 4) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()
