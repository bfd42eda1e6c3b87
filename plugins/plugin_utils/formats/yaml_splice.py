"""The splices that turn a YAML or JSON text for one value into one for another. yaml_text checks the outcome."""

import bisect
import difflib
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from .yaml_syntax import Parser

Span = tuple[int, int]
Splice = tuple[int, int, str]
# An entry of the new collection: the index of the old entry whose text it keeps, if any, and its key or index.
Entry = tuple[int | None, Any]


class _Layout(Parser):
    """Composes a tree in which an alias is a scalar at its own place, and notes where dashes and scalars are."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.dashes: list[int] = []
        self.scalars: list[Span] = []

    def get_token(self) -> Any:
        token: Any = super().get_token()
        start, end = token.start_mark.index, token.end_mark.index
        if isinstance(token, yaml.BlockEntryToken):
            self.dashes.append(start)
        elif isinstance(token, yaml.ScalarToken):
            self.scalars.append((start, end))
        return token

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            event = self.get_event()  # type: ignore[no-untyped-call]
            return yaml.ScalarNode("alias", f"*{event.anchor}", event.start_mark, event.end_mark)
        return super().compose_node(parent, index)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def text(self, value: str) -> yaml.ScalarNode:
        """To Kubernetes a bare `y` or `1e3` is no string, so only plain words go without quotes."""
        is_word = re.fullmatch(r"[A-Za-z/][-\w./]*", value, re.ASCII) and value.lower() not in ("y", "n")
        return self.represent_scalar("tag:yaml.org,2002:str", value, style=None if is_word else '"')


_Dumper.add_representer(str, _Dumper.text)


def dump(data: Any, is_flow: bool = False) -> str:
    return yaml.dump(data, Dumper=_Dumper, default_flow_style=is_flow, sort_keys=False, width=1 << 30).strip()


def edited(text: str, old: Any, new: Any) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    ending = "" if text.endswith("\n") else newline
    layout = _Layout(text)
    root = layout.get_node() if layout.check_node() else None
    if not _is_editable(root, old, new):
        return text
    text += ending
    pieces, position = [], 0
    for start, end, inserted in sorted(_Splicer(text, layout, newline).splices(root, old, new), key=lambda splice: splice[:2]):
        pieces += [text[position:start], inserted]
        position = max(position, end)
    return "".join([*pieces, text[position:]]).removesuffix(ending)


class _Splicer:
    def __init__(self, text: str, layout: _Layout, newline: str) -> None:
        self._text, self._layout, self._newline = text, layout, newline

    def splices(self, node: Any, old: Any, new: Any) -> Iterator[Splice]:
        is_mapping = isinstance(node, yaml.MappingNode)
        spans = [
            (item[0].start_mark.index, max(map(self._end, item))) if is_mapping else self._item_span(node, item) for item in node.value
        ]
        following, added = 0, []
        for index, key in _mapping_entries(node, old, new) if is_mapping else _list_entries(node, old, new):
            if index is None:
                added.append(self._render({key: new[key]} if is_mapping else [new[key]], node.flow_style))
                continue
            yield from self._gap(node, spans, following, index, added)
            following, added = index + 1, []
            child, before = (node.value[index][1], old.get(key)) if is_mapping else (node.value[index], old[index])
            if key != "<<" and before != new[key]:
                yield from self.splices(child, before, new[key])
        yield from self._gap(node, spans, following, len(spans), added)

    def _gap(self, node: Any, spans: list[Span], first: int, stop: int, added: list[str]) -> Iterator[Splice]:
        """Puts the added entries in the place of those from `first` to before `stop`. Their comments stay."""
        if first == stop and not added:
            return
        if not spans:
            yield node.end_mark.index - 1, node.end_mark.index - 1, ", ".join(added)
            return
        model = spans[min(first, len(spans) - 1)][0]
        margin = self._newline + re.sub(r"\S", " ", self._text[self._line_start(model) : model])
        separator = margin if not node.flow_style else "," + (margin if self._starts_line(model) else " ")
        text = separator.join(entry.replace("\n", margin) for entry in added)
        if first == stop:
            yield self._insertion(node, spans, first, text, separator)
            return
        start, end = spans[first][0], spans[stop - 1][1]
        if added:
            yield start, end, "".join(comment + margin for comment in self._comments(start, end)) + text
        elif not node.flow_style and (self._starts_line(start) or stop == len(spans)):
            end = self._next_line(end)
            indent = margin.removeprefix(self._newline)
            yield self._line_start(start), end, "".join(indent + comment + self._newline for comment in self._comments(start, end))
        else:
            start, end = (start, spans[stop][0]) if stop < len(spans) else (spans[first - 1][1], end)
            yield start, end, "".join((" " if stop == len(spans) else "") + comment + margin for comment in self._comments(start, end))

    def _insertion(self, node: Any, spans: list[Span], index: int, text: str, separator: str) -> Splice:
        if index and node.flow_style:
            return spans[index - 1][1], spans[index - 1][1], separator + text
        if not index and (node.flow_style or not self._starts_line(spans[0][0])):
            return spans[0][0], spans[0][0], text + separator
        position = self._next_line(spans[index - 1][1]) if index else self._line_start(spans[0][0])
        # A comment above the first entry is about that entry.
        while not index and position and self._text[self._line_start(position - 1) : position].lstrip().startswith("#"):
            position = self._line_start(position - 1)
        return position, position, separator.removeprefix(self._newline) + text + self._newline

    def _render(self, entry: Any, is_flow: bool) -> str:
        if self._layout.is_json:
            return json.dumps(entry)[1:-1]
        return dump(entry, True)[1:-1] if is_flow else dump(entry)

    def _comments(self, start: int, end: int) -> list[str]:
        text = self._text[start:end]
        for first, last in ((first - start, last - start) for first, last in self._layout.scalars if start <= first < end):
            text = text[:first] + text[first:last].replace("#", "x") + text[last:]
        return [comment.rstrip() for comment in re.findall(r"(?<!\S)#.*", text)]

    def _item_span(self, node: Any, item: Any) -> Span:
        dashes, start = self._layout.dashes, item.start_mark.index
        if not node.flow_style:
            start = dashes[bisect.bisect_left(dashes, start) - 1]
        return start, self._end(item)

    def _end(self, node: Any) -> int:
        """A block's own end mark lies beyond the comments that follow it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            return self._end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
        text = self._text[: node.end_mark.index]
        # Blank lines can belong to a literal block.
        return len(text.removesuffix(self._newline) if getattr(node, "style", None) in ("|", ">") else text.rstrip())

    def _line_start(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1

    def _next_line(self, position: int) -> int:
        return self._text.index("\n", position) + 1

    def _starts_line(self, position: int) -> bool:
        return not self._text[self._line_start(position) : position].strip()


def _is_editable(node: Any, old: Any, new: Any) -> bool:
    """Whether entry by entry. Otherwise the whole value is written anew."""
    if not isinstance(node, yaml.CollectionNode) or type(old) is not type(new) or not new:
        return False
    if isinstance(node, yaml.SequenceNode):
        return True
    # A key that a merge brings in cannot be taken out.
    return not any(key.value == "<<" for key, _value in node.value) or set(old) <= set(new)


def _mapping_entries(node: Any, old: Any, new: Any) -> Iterator[Entry]:
    """Old keys keep their order. A new key comes after the one that precedes it in `new`."""
    # Of a repeated key, the last counts.
    places = {key.value: index for index, (key, _value) in enumerate(node.value) if key.value in new or key.value == "<<"}
    # Kubernetes lets a merge win over an earlier key, so such a key has to move below it to change.
    places = {key: index for key, index in places.items() if index >= places.get("<<", 0) or old.get(key) == new[key]}
    followers: dict[Any, list[Any]] = {}
    previous = None
    for key in new:
        if key in places:
            previous = key
        elif "<<" not in places or key not in old or old[key] != new[key]:
            is_after_merge = previous is not None and places[previous] > places.get("<<", -1)
            followers.setdefault("<<" if "<<" in places and not is_after_merge else previous, []).append(key)
    yield from ((None, key) for key in followers.get(None, []))
    for key, index in sorted(places.items(), key=lambda place: place[1]):
        is_kept = key == "<<" or old.get(key) == new[key] or _is_editable(node.value[index][1], old.get(key), new[key])
        yield (index if is_kept else None), key
        yield from ((None, follower) for follower in followers.get(key, []))


def _list_entries(node: Any, old: Any, new: Any) -> Iterator[Entry]:
    before, after = ([repr(item.get("name", item) if isinstance(item, dict) else item) for item in items] for items in (old, new))
    for _tag, first, stop, new_first, new_stop in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        for index, new_index in enumerate(range(new_first, new_stop), first):
            is_paired = stop - first == new_stop - new_first
            is_kept = is_paired and (old[index] == new[new_index] or _is_editable(node.value[index], old[index], new[new_index]))
            yield (index if is_kept else None), new_index
