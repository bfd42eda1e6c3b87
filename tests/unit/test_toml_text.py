"""The TOML editor applies the rules for tables itself, so tomllib judges it here."""

import pytest
import tomllib
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.formats.toml_text import Document

KEYS = st.lists(st.sampled_from(["a", "b"]), min_size=1, max_size=3).map(".".join)
FORMS = ["[@]", "[[@]]", "@ = 1 # ]", "@ = { a = '#' }", '@ = [\n"]", # "\n]', '@ = """\n[a]\\"""""', "@ = ''''a''''"]
TEXTS = st.lists(st.builds(lambda form, key: form.replace("@", key), st.sampled_from(FORMS), KEYS), max_size=6).map("\n".join)


@settings(max_examples=1000)
@given(TEXTS)
def test_it_reads_and_refuses_what_tomllib_does(text: str) -> None:
    try:
        expected = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        with pytest.raises(Refusal, match="not valid TOML"):
            Document("file", text)
    else:
        assert repr(Document("file", text).data) == repr(expected)


@pytest.mark.parametrize(
    ("text", "line"), [("a = 1\nb = [\n1,\n2 3,\n]\n", 4), ('a = "\nb = 1\n', 1), ("[a]\n\n[a]\n", 3), ("a = 1\n]\n", 2)]
)
def test_an_error_has_its_line(text: str, line: int) -> None:
    with pytest.raises(Refusal, match=f"file, line {line}: not valid TOML"):
        Document("file", text)


def test_a_string_keeps_its_carriage_returns() -> None:
    assert Document("file", 'a = """x\r\ny"""\r\n').data == {"a": "x\r\ny"}


def test_a_move_that_meets_a_table_merges_into_it() -> None:
    document = Document("file", "[a]\nx = 1 # one\n[a.t]\ny = 2\n[b.t]\ny = 0\nz = 3\n")
    document.move(("a",), ("b",))
    assert document.text == "# one\n[b.t]\ny = 2\nz = 3\n\n[b]\n  x = 1\n"


def test_a_refused_edit_leaves_nothing_behind() -> None:
    document = Document("file", "[a.b.c]\n")
    with pytest.raises(Refusal, match=r"a\.b cannot be changed"):
        document.set(("a", "b"), 1)
    document.set(("x",), 1)
    assert document.text == "x = 1\n[a.b.c]\n"


def test_what_was_read_is_not_changed_by_an_edit() -> None:
    document = Document("file", "a = { b = { c = 1 } }\n")
    data, table = document.data, document.get("a", "b")
    document.set(("a", "b", "c"), 2)
    assert (data, table, document.data) == ({"a": {"b": {"c": 1}}}, {"c": 1}, {"a": {"b": {"c": 2}}})
