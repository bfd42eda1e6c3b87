"""Calico's selector language, without brackets around its terms. Pure."""

import re

_KEY, _VALUE = r"([\w./-]+)", r"""(?:"[^"]*"|'[^']*')"""


def selects(selector: str, labels: dict[str, str]) -> bool | None:
    """Returns None for a selector that refit cannot read."""
    groups = [[_holds(term.strip(), labels) for term in group.split("&&")] for group in selector.split("||")]
    return None if any(None in group for group in groups) else any(map(all, groups))


def _holds(term: str, labels: dict[str, str]) -> bool | None:
    if term.startswith("!"):
        holds = _holds(term[1:].strip(), labels)
        return None if holds is None else not holds
    if term == "all()":
        return True
    if match := re.fullmatch(rf"has\(\s*{_KEY}\s*\)", term):
        return match[1] in labels
    match = re.fullmatch(rf"{_KEY}\s*(==|!=)\s*({_VALUE})", term) or re.fullmatch(
        rf"{_KEY}\s+(in|not\s*in)\s*\{{((?:{_VALUE}|[\s,])*)\}}", term
    )
    if not match:
        return None
    return (labels.get(match[1]) in [text[1:-1] for text in re.findall(_VALUE, match[3])]) == (match[2] in ("==", "in"))
