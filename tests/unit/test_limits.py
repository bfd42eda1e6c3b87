"""Files that are too large or too deep get a refusal that names the limit."""

import json

import pytest

from plugins.module_utils.errors import RefitError, Refusal
from plugins.plugin_utils.api import credentials
from plugins.plugin_utils.formats import limits, toml_statements, toml_text, yaml_text
from plugins.plugin_utils.plan import snapshots
from plugins.plugin_utils.roll import conversions
from tests.static_pods import Node, pod, secret

TOO_DEEP = "is nested more than 100 levels deep"
TOO_MANY = "holds more than 20,000 YAML nodes"
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{level}: &a{level} {{<<: [*a{level - 1}, *a{level - 1}]}}\n" for level in range(1, 40))
YAML = {
    "brackets": ("[" * 100_000, TOO_DEEP),
    "indents": ("".join(" " * level + "a:\n" for level in range(100)), TOO_DEEP),
    "a cycle": ("a: &a [*a]", TOO_DEEP),
    "a chain of aliases": ("a0: &a0 x\n" + "".join(f"a{level}: &a{level} [*a{level - 1}]\n" for level in range(1, 101)), TOO_DEEP),
    "an alias bomb": (ALIAS_BOMB, TOO_MANY),
    "a merge bomb": (MERGE_BOMB, TOO_MANY),
    "a long text many times": (f"a: &a {'x' * 10_000}\nb: [{'*a,' * 2000}]", "holds more than 10 MiB with its aliases expanded"),
}


def nested(levels):
    return "[" * levels + "]" * levels


@pytest.mark.parametrize(("text", "cause"), YAML.values(), ids=YAML)
@pytest.mark.parametrize(
    "read",
    [
        lambda text: yaml_text.Document("file", text),
        lambda text: credentials.for_the_controller(text.encode(), "192.0.2.1"),
        conversions.waivers,
    ],
    ids=["a node's file", "admin.conf", "a survey's answer"],
)
def test_yaml_beyond_a_limit(read, text, cause):
    with pytest.raises((Refusal, ValueError), match=cause):
        read(text)


def test_long_yaml_is_refused_before_its_end_is_read():
    with pytest.raises(Refusal, match=TOO_MANY):
        yaml_text.Document("file", "- a\n" * 20_001 + "]")


def test_a_later_document_beyond_a_limit_does_not_cost_the_first():
    document = yaml_text.Document("file", "a: 1\n---\n" + nested(200))
    assert (document.data, document.has_more_documents) == ({"a": 1}, True)


def test_yaml_at_the_greatest_depth_can_be_edited():
    document = yaml_text.Document("file", f"a: {nested(99)}\n")
    document.set(("b",), 1)
    assert document.result() == f"a: {nested(99)}\nb: 1\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = " + nested(100), TOO_DEEP),
        ("a = " + "[" * 100_000, TOO_DEEP),
        ("a = " + "{a = " * 1000, TOO_DEEP),
        (f"[{'a.' * 5000}a]", TOO_DEEP),
        (f"[{'a.' * 60}a]\n{'a.' * 60}a = 1", TOO_DEEP),
        ("#" * (256 << 10) + "\n", "holds more than 256 KiB of TOML"),
    ],
    ids=["one level too many", "arrays", "inline tables", "a header", "a header and a key", "size"],
)
def test_toml_beyond_a_limit(text, cause):
    with pytest.raises(Refusal, match=f"file {cause}"):
        toml_text.Document("file", text)


def test_toml_at_the_greatest_depth_can_be_edited():
    document = toml_text.Document("file", f"a = {nested(99)}\n")
    document.set(("b",), 1)
    assert document.text == f"a = {nested(99)}\nb = 1\n"


@pytest.mark.parametrize("value", ['[\n"a",\n"]", # ]\n]', '"""\na\n"""', "'''\na\n''' # b", "[\n{a = 1},\n]"])
def test_a_toml_value_that_spans_lines_is_one_statement(value):
    statements = toml_statements.read("file", f"a = {value}\nb = 1\n")
    assert [statement.text for _line, statement, _value in statements] == [f"a = {value}\n", "b = 1\n"]


@pytest.mark.parametrize("levels", [101, 100_000])
def test_a_snapshot_that_is_too_deep(tmp_path, levels):
    (tmp_path / "snapshot.json").write_text(nested(levels))
    with pytest.raises(RefitError, match=f"snapshot.json {TOO_DEEP}"):
        snapshots.load(str(tmp_path / "snapshot.json"), [])


def test_json_at_the_greatest_depth_is_read():
    assert limits.load_json("file", nested(100).encode()) == json.loads(nested(100))


@pytest.mark.parametrize("levels", [101, 100_000])
@pytest.mark.parametrize("key", [".dockerconfigjson", ".dockercfg"])
def test_a_pull_secret_that_is_too_deep(tmp_path, key, levels):
    node = Node(tmp_path / "root").put(pod(imagePullSecrets=[{"name": "s"}]), secret(**{key: nested(levels)}))
    with pytest.raises(Refusal, match=f"Secret/default/s {TOO_DEEP}"):
        node.plan("static_pods.pull_secret")
