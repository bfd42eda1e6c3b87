"""YAML is read as Kubernetes reads it. The expected values are what `kubectl label --local -o json` 1.34 printed."""

import json

import pytest

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.formats.yaml_text import Document
from tests.images import CASES
from tests.static_pods import Node, secret

FORMS = [
    ("v: a\tb", "a\tb"),
    ("v: a\t\n  \tb", "a b"),
    ("v:\t[a,\tb\tc\t]\t# note", ["a", "b\tc"]),
    ("v: |\t# note\n  a\tb\n  \tc", "a\tb\n\tc\n"),
    ("v: |# note\n  a # b", "a # b\n"),
    ('v: "it\\\'s\\\t"', "it's\t"),
    ("v: [a,\n\tb]", ["a", "b"]),
    ("v: [a:, b:]", ["a:", "b:"]),
    ("v: !x\ty", "y"),
    ("v: [!x 1, !x true, ! 12, !x {a: 1}, !x [1], !!python/str a, !x ]", ["1", "true", "12", {"a": 1}, [1], "a", ""]),
    ("v: [!!str {a: 1}, !!map [1], !!seq a]", [{"a": 1}, [1], "a"]),
    ("v: [!!set {a}, !!omap [a: 1], !!binary aGk=]", [{"a": None}, [{"a": 1}], "hi"]),
    ("v: [!!float 1, !!int '3', !!null '', !!bool y]", [1, 3, None, True]),
    ("v: [y, N, oN, ON, ~, nULL]", [True, False, "oN", True, None, "nULL"]),
    ("v: [1e3, -.5, 08, 0X1F, 0B1, -0o7, 0_7, 1__]", [1000, -0.5, 8, 31, 1, -7, 7, 1]),
    ("v: [0x_, _1, 1:30.5, ._, 1e999]", ["0x_", "_1", "1:30.5", "._", "1e999"]),
    ("v: {1: a, true: b}", {"1": "a", "true": "b"}),
    ("x: &a {a: 1, b: 1}\nv: {a: 2, <<: *a, b: 2}", {"a": 1, "b": 2}),
    ("x: &a {a: 1}\nz: &b {a: 2, c: 2}\nv: {<<: [*a, *b]}", {"a": 1, "c": 2}),
    ("v: {! '<<': {a: 1}}", {"a": 1}),
    ("x: &a 1\nz: &a 2\nv: *a", 2),
    ("x: &a [&a 1, 2]\nv: *a", 1),
]


@pytest.mark.parametrize(("text", "value"), FORMS)
def test_a_form_is_read_and_survives_an_edit(text, value):
    document = Document("file", f"{text}\n")
    assert document.data["v"] == value
    document.set(("added",), 1)
    assert document.result() == f"{text}\nadded: 1\n"


@pytest.mark.parametrize("text", ["v:\n\ta: 1", "v: a\n\tb", "v: 1\n\t\nb: 2", "v: 'a'\n\t# note", "v:\n-\ta", "v: [a\n\t]", "v:\n  \ta"])
def test_a_tab_cannot_indent(text):
    with pytest.raises(Refusal, match="file, line 2"):
        Document("file", f"{text}\n")


def test_a_key_that_a_later_merge_overrides_can_be_changed():
    document = Document("file", "x: &a {l: [1, 2]}\nv:\n  l: [0]\n  <<: *a\n")
    document.set(("v", "l"), [1, 3])
    assert Document("file", document.result()).data == {"x": {"l": [1, 2]}, "v": {"l": [1, 3]}}


def test_json_may_hold_characters_that_yaml_forbids_or_folds():
    data = {"v": "a\x7f\x80 \x85 \u2028 b"}
    document = Document("file", json.dumps(data, ensure_ascii=False))
    document.set(("added",), 1)
    assert json.loads(document.result()) == {**data, "added": 1}


@pytest.mark.parametrize("text", ['v: "\\UFFFFFFFF"', "v: {[a]: b}", "v: {<<: 1}", '{"spec": {"volumes": []}, "spec": {}}'])
def test_what_has_no_certain_meaning_is_refused(text):
    with pytest.raises(Refusal, match="file, line 1"):
        Document("file", text)


@pytest.mark.parametrize(
    ("name", "form"),
    [("anchor-reused", "&r {}"), ("escaped-apostrophe", '"it\\\'s"'), ("tab-in-plain", "a\tb"), ("unknown-tag", "!unsafe /x")],
)
def test_the_reference_is_found_and_converted(tmp_path, name, form):
    text, source = (CASES / f"static-pods/go-yaml-forms/{name}.yaml.txt").read_text(), secret("agent", key="value")
    source["metadata"]["namespace"] = "kube-system"
    node = Node(tmp_path / "root").put(text, source)
    assert node.state() == "ready"
    node.convert()
    assert (node.state(), node.text.count(form), "secretName" in node.text) == ("done", text.count(form), False)
