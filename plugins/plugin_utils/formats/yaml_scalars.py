"""What a YAML scalar means to Kubernetes."""

import base64
import math
import re

from ...module_utils.texts import readable

Scalar = str | int | float | bool | None

# Stands in for the tag of a scalar that has neither a tag nor quotes.
PLAIN = "?"
STANDARD = "tag:yaml.org,2002:"

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys("y Y yes Yes YES true True TRUE on On ON".split(), True),
    **dict.fromkeys("n N no No NO false False FALSE off Off OFF".split(), False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
}
_BASES = {r"0[xX][0-9a-fA-F]{1,16}": 16, r"0[bB][01]{1,64}": 2, r"0[oO]?[0-7]{1,22}": 8, r"0|[1-9][0-9]{0,19}": 10}
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TYPES = {f"{STANDARD}bool": (bool,), f"{STANDARD}int": (int,), f"{STANDARD}float": (int, float), f"{STANDARD}null": (type(None),)}


def value(tag: str, text: str) -> Scalar:
    """Returns a string for any tag that Kubernetes does not know. Raises a ValueError where the text does not fit its tag."""
    if tag == PLAIN:
        return _plain(text)
    if tag in _TYPES:
        if type(_plain(text)) not in _TYPES[tag]:
            raise ValueError(tag)
        return _plain(text)
    if tag == f"{STANDARD}binary":
        return readable(base64.b64decode(text))
    return string(text)


def string(text: str) -> str:
    """Joins the two escapes with which JSON writes a rare character, since PyYAML leaves them apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _plain(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    for pattern, base in _BASES.items():
        if re.fullmatch(f"[-+]?(?:{pattern})", digits):
            return int(digits, base)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text
