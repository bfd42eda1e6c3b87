"""Searching for a secret in everything that a run leaves."""

import base64
from pathlib import Path


def spellings(marker):
    """Plain, in hex, and in base64 at each of the three offsets that it can have inside a longer text."""
    shifted = [base64.b64encode(b"\0" * shift + marker)[(0, 2, 3)[shift] : (shift + len(marker)) * 4 // 3] for shift in range(3)]
    return [marker.decode(), marker.hex(), *(text.decode() for text in shifted)]


def leaks(text, marker):
    """The surroundings of each find."""
    places = [text.find(spelling) for spelling in spellings(marker)]
    return [text[max(place - 200, 0) : place + 100] for place in places if place >= 0]


def all_text(*folders):
    return "".join(path.read_text(errors="replace") for folder in folders for path in Path(folder).rglob("*") if path.is_file())


def with_passwords(marker):
    """Kernel arguments of several kinds that hold the marker."""
    secret = marker.decode()
    return (
        f"rd.iscsi.password={secret} netroot=iscsi:me:{secret}@192.0.2.1::::iqn rootpw='{secret} {secret}' "
        f"proxy=http://me:{secret}@proxy.example:3128 inst.ks=https://ks.example/a?sig={secret}"
    )
