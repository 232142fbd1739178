"""What people, accounts and devices may be called."""

import unicodedata

from pulsegate.errors import Refused

LONGEST_NAME = 64


def checked_name(name: str) -> str:
    """Any printable text is a name. Spellings that differ only in encoding are the same name."""
    name = unicodedata.normalize("NFC", name).strip()
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise Refused("bad_request", f"a name must be 1 to {LONGEST_NAME} printable characters")
    return name
