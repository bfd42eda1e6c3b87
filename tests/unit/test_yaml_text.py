import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.formats.yaml_text import Document

KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a #:'\"é{", max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, VALUES, min_size=1), KEYS, VALUES, st.sampled_from([None, True, False]), st.sampled_from(["\n", "\r\n"]))
def test_setting_a_key_changes_only_that_key_and_keeps_comments(data, key, value, flow, newline):
    text = f"# first\n{yaml.safe_dump(data, default_flow_style=flow, allow_unicode=True)}# last\n".replace("\n", newline)
    document = Document("file", text)
    document.set((key,), value)
    result = document.result()
    assert yaml.safe_load(result) == {**data, key: value}
    assert result.startswith(f"# first{newline}") and result.endswith(f"# last{newline}")


@pytest.mark.parametrize("text", ["a: |\n  text\n", "a: |+\n  text\n\n", "a: >-\n  text\n", "a:\n", "a: |\n  text\n# note\n"])
def test_a_key_is_added_after_any_kind_of_value(text):
    document = Document("file", text)
    document.set(("b",), 1)
    assert yaml.safe_load(document.result()) == {**yaml.safe_load(text), "b": 1}


def become(text, data):
    document = Document("file", text)
    document.data = data
    return document.result()


TREES = st.dictionaries(
    KEYS,
    st.recursive(
        st.none() | st.integers(0, 2) | st.sampled_from(["a", "a # b", "one\ntwo\n", "- x", "\U0001f511\x85\t", ""]),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "name"]), inner, max_size=3),
        max_leaves=12,
    ),
    min_size=1,
)
WRITERS = [
    yaml.safe_dump,
    lambda data: yaml.safe_dump(data, default_flow_style=None, indent=4).rstrip(),
    lambda data: yaml.safe_dump(data, default_flow_style=True, width=20),
    lambda data: yaml.safe_dump(data, default_style="|").replace("\n", "\r\n"),
    json.dumps,
    lambda data: json.dumps(data, indent="\t"),
]


@settings(max_examples=600)
@given(TREES, TREES, st.sampled_from(WRITERS))
def test_any_value_becomes_any_other(old, new, write):
    text = write(old)
    result = become(text, new)
    assert (json.loads if text.startswith('{"') or text.startswith("{\n\t") else yaml.safe_load)(result) == new


@settings(max_examples=300)
@given(TREES, TREES)
def test_no_comment_is_lost(old, new):
    lines = yaml.safe_dump(old, default_style='"').splitlines()
    result = become("".join(f"{line}  # note {number}.\n" for number, line in enumerate(lines)), new)
    assert yaml.safe_load(result) == new
    assert sorted(map(int, re.findall(r"# note (\d+)\.", result))) == list(range(len(lines)))


@pytest.mark.parametrize(
    ("text", "data", "expected"),
    [
        ("one: &shared {a: 1}\nother: *shared\n", {"one": {"a": 2}, "other": {"a": 1}}, "one: &shared {a: 2}\nother:\n  a: 1\n"),
        ("one: &x {a: 1}\ntwo:\n  <<: *x\n", {"one": {"a": 1}, "two": {"a": 2}}, "one: &x {a: 1}\ntwo:\n  <<: *x\n  a: 2\n"),
        ("l:\n- a: 1\n  b: 2\n", {"l": [{"b": 2}]}, "l:\n- b: 2\n"),
        ("l:\n  # about b\n  - b\n", {"l": ["a", "b"]}, "l:\n  - a\n  # about b\n  - b\n"),
        ("m: {a: 1, b: 2, c: 3}\n", {"m": {"b": 2}}, "m: {b: 2}\n"),
        ("a: 1\n", {"a": 1, "b": ["y", "1e3", "0o7", "on"]}, 'a: 1\nb:\n  - "y"\n  - "1e3"\n  - "0o7"\n  - \'on\'\n'),
        ('a:\t"x\ty"\n', {"a": "x\ty", "b": 1}, 'a:\t"x\ty"\nb: 1\n'),
    ],
)
def test_the_edit_is_small(text, data, expected):
    assert become(text, data) == expected


def test_removing_an_anchor_that_is_still_used_is_refused():
    with pytest.raises(Refusal, match=r"file.not_editable"):
        become("one: &shared {a: 1}\nother: *shared\n", {"other": {"a": 1}})


def test_broken_yaml_gets_the_line_and_no_content():
    with pytest.raises(Refusal, match=r"file, line 2: not valid YAML$"):
        Document("file", "a: 1\npassword: hunter2: x\n")


def test_scalars_that_only_python_reads_specially_are_strings():
    assert Document("file", "args: [test, =, <<, 0000-00-00, 12:30, 0o644]\n").data == {
        "args": ["test", "=", "<<", "0000-00-00", "12:30", 0o644]
    }


@pytest.mark.parametrize("value", ["!!bool x", "!!int x", "!!int ''", "!!float x", "!!float ''", "!!null x"])
def test_a_value_that_does_not_fit_its_type_is_refused_with_its_line(value):
    with pytest.raises(Refusal, match=r"file, line 2: not valid YAML$"):
        Document("file", f"a: 1\nb: [{value}]\n")
