"""PyYAML's parser, made to take what go-yaml v2 takes, since Kubernetes reads with that. Every position stays that of the text."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import yaml

_TAB_AS_SPACE = {"\t": " "}
# Inside a JSON string these are characters like any other.
_BREAKS_AS_LETTERS = dict.fromkeys("\x85\u2028\u2029", "x")
_ONLY_JSON_ALLOWS = re.compile("[\x7f-\x9f\ufffe\uffff]")
_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


class Parser(yaml.BaseLoader):
    """PyYAML's scanner decides by `peek` and copies by `prefix`. So a character that `peek` disguises still reaches the value as it is."""

    ESCAPE_REPLACEMENTS = {**yaml.BaseLoader.ESCAPE_REPLACEMENTS, "'": "'"}  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        self.is_json = bool(re.match(r'\s*\{\s*"', text))
        self._disguises = _TAB_AS_SPACE
        self._is_in_plain = False
        self._is_between_tokens = False
        super().__init__(text)

    def check_printable(self, data: str) -> None:
        super().check_printable(_ONLY_JSON_ALLOWS.sub("x", data) if self.is_json else data)

    def peek(self, index: int = 0) -> str:
        character: str = super().peek(index)
        # `[a:, b]` is a list of two strings.
        if character == ":" and self._is_in_plain and super().peek(index + 1) in ",[]{}":
            return "x"
        # Outside brackets, no tab may stand where a key could begin. The scanner stops at it, and finds no token there.
        if character == "\t" and self._is_between_tokens and self.allow_simple_key and not self.flow_level:
            return character
        return self._disguises.get(character, character)

    def scan_to_next_token(self) -> None:
        self._is_between_tokens = not self.is_json
        super().scan_to_next_token()
        self._is_between_tokens = False

    def scan_plain_spaces(self, indent: int, start_mark: Any) -> Any:
        """On the lines after a plain scalar, a tab may only follow the indentation."""
        start, mark = self.pointer, self.get_mark()
        chunks = super().scan_plain_spaces(indent, start_mark)
        for blanks in _BREAK.split(self.buffer[start : self.pointer])[1:]:
            mark.line += 1
            if "\t" in blanks[:indent]:
                raise yaml.MarkedYAMLError(problem="a tab is used to indent", problem_mark=mark)
        return chunks

    def scan_plain(self) -> Any:
        self._is_in_plain = True
        token = super().scan_plain()
        self._is_in_plain = False
        return token

    def scan_flow_scalar(self, style: str) -> Any:
        with self._disguising(_BREAKS_AS_LETTERS if self.is_json else {}):
            try:
                return super().scan_flow_scalar(style)
            except (ValueError, OverflowError):
                raise yaml.MarkedYAMLError(problem="an escape names no character", problem_mark=self.get_mark()) from None

    def scan_block_scalar(self, style: str) -> Any:
        with self._disguising({}):
            return super().scan_block_scalar(style)

    def scan_block_scalar_indicators(self, start_mark: Any) -> Any:
        """A comment may follow them without a space."""
        with self._disguising({**_TAB_AS_SPACE, "#": " "}):
            return super().scan_block_scalar_indicators(start_mark)

    def scan_block_scalar_ignored_line(self, start_mark: Any) -> None:
        with self._disguising(_TAB_AS_SPACE):
            super().scan_block_scalar_ignored_line(start_mark)

    def compose_node(self, parent: Any, index: Any) -> Any:
        """An anchor may be defined again, and an alias means the latest."""
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # type: ignore[no-untyped-call]
        return super().compose_node(parent, index)

    @contextlib.contextmanager
    def _disguising(self, disguises: dict[str, str]) -> Iterator[None]:
        earlier, self._disguises = self._disguises, disguises
        try:
            yield
        finally:
            self._disguises = earlier
