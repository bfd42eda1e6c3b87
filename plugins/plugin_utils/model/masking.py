"""Masks the passwords in kernel arguments, variables and URLs. Everything that refit shows or reports passes through `masked`.

Each pattern here reads a stretch of text only once, so that the time stays linear on whatever a node sends.
"""

import re
from collections.abc import Callable
from typing import Any

MASK = "********"

# What comes just before `user:password@`.
_LOGIN_START = re.compile(r"""://|=iscsi:(?!//)|proxy=(?![\\"']*\w*://)(?:\\?["'])?""", re.IGNORECASE)
_ADDRESS = re.compile(rf'(?:(?!{_LOGIN_START.pattern})[^\s"])*', re.IGNORECASE)
_HOST_WITHOUT_LOGIN = re.compile(r"(?:\[[^\]@]*\]|[^:/@\s]*)(?::\d+)?[/\s]|[^:/@]*\?")
_LOGIN = re.compile(r".*(?=@(?!sha\d+:))")

# The end of a name whose value is secret. `--token-auth-file` and `rd.luks.key` only say where a secret is.
_SECRET_NAME = re.compile(
    r"""(?: pass(?:word|wd|phrase) | (?<!by)pass | pw | [._-]pwd | psk | secret | token | credentials? | signature
          | (?:access|api|auth|private|secret)[._-]?key | [?&](?:auth|code|jwt|key|sig) )
        (?:[._-]?(?:\d+|again|base64|binary|confirm|crypted|hash))? =""",
    re.IGNORECASE | re.VERBOSE,
)
# A switch, a reference to a variable, or what is masked already.
_NO_SECRET = re.compile(rf"""(?:true|false|\$\{{\w+\}}|\$\(\w+\))(?![^\s,&"'])|{re.escape(MASK)}""")
_QUERY_NAME = re.compile(r"[?&][\w.-]*=\Z")
_QUERY_VALUE = re.compile(r"[^\s&]*")
_BARE_VALUE = re.compile(r"(?:\\ |\S)*")
# A word with quoted parts, as a shell reads it.
_QUOTED_VALUE = re.compile(r"""(?:\\".*?(?:\\"|$)|"(?:\\.|[^"\n])*"?|'[^'\n]*'?)(?:\\''[^'\n]*'?|[^\s"'\\]|\\(?!"))*""", re.MULTILINE)
_CLOSING_QUOTES = re.compile(r"""(?:\\?["'`]){1,3}[.,;)\]]{0,3}\Z""")

# The quotes of GRUB_CMDLINE_LINUX="..." hold many arguments. Any other quote holds one, with its spaces.
_QUOTE = re.compile(r"""(?P<of_many>[A-Z]=)?(?P<quote>\\"|["'])""")
_UP_TO_QUOTE = {'"': re.compile(r'(?:\\.|[^"\n])*'), "'": re.compile(r"[^'\n]*"), '\\"': re.compile(r'(?:(?!\\").)*')}


def masked(value: Any) -> Any:
    """Returns a text, or a copy of nested data, with MASK in the place of each password. Masking that again changes nothing."""
    if isinstance(value, str):
        if "@" in value:
            value = _mask_after(_LOGIN_START, _end_of_login, value)
        return _mask_after(_SECRET_NAME, _end_of_value, value) if "=" in value else value
    if isinstance(value, dict):
        return {key: _masked_words(item) if key == "command_line" else masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    return tuple(map(masked, value)) if isinstance(value, tuple) else value


def _masked_words(words: Any) -> Any:
    """Masks the kernel's command line as one text. The facts have it split at every space, also inside a quoted value."""
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        return masked(" ".join(words)).split()
    return masked(words)


def _mask_after(starts: re.Pattern[str], end_of: Callable[[re.Match[str], str], int], text: str) -> str:
    """Masks from each of the `starts` up to where `end_of` says, given the word so far."""
    parts, position = [], 0
    while start := starts.search(text, position):
        kept = text[position : start.end()]
        position = end_of(start, kept.rsplit(maxsplit=1)[-1])
        parts.append(kept + MASK if position > start.end() else kept)
    return "".join(parts) + text[position:]


def _end_of_login(start: re.Match[str], word: str) -> int:
    """Returns where the login ends. The user's name goes too, since it can be a token, and a password may hold any sign."""
    address = _matched(_rest_of_quote(word) or _ADDRESS, start.string, start.end())
    if start.group() != "=iscsi:" and _HOST_WITHOUT_LOGIN.match(address):
        return start.end()
    login = _matched(_LOGIN, address, 0)
    return start.end() if MASK in login else start.end() + len(login)


def _end_of_value(start: re.Match[str], word: str) -> int:
    text, position = start.string, start.end()
    if _NO_SECRET.match(text, position):
        return position
    if _QUERY_NAME.search(word):
        value = _CLOSING_QUOTES.sub("", _matched(_QUERY_VALUE, text, position))
    elif rest := _rest_of_quote(word):
        value = _matched(rest, text, position)
    else:
        value = _matched(_QUOTED_VALUE, text, position) or _CLOSING_QUOTES.sub("", _matched(_BARE_VALUE, text, position))
    return position + len(value) if value.strip("\\\"'") else position


def _rest_of_quote(word: str) -> re.Pattern[str] | None:
    """Returns the pattern for the rest of the argument, if the word so far has opened a quote around it."""
    quotes = list(_QUOTE.finditer(word))
    return _UP_TO_QUOTE[quotes[-1]["quote"]] if quotes and not quotes[-1]["of_many"] else None


def _matched(pattern: re.Pattern[str], text: str, position: int) -> str:
    match = pattern.match(text, position)
    return match.group() if match else ""
