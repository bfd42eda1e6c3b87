import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.kube_proxy import config
from plugins.plugin_utils.yaml_text import Document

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


def test_an_edit_that_would_reach_an_alias_is_refused():
    document = Document("file", "one: &shared {a: 1}\nother: *shared\n")
    document.set(("one", "a"), 2)
    with pytest.raises(Refusal, match=r"file.not_editable"):
        document.result()


def test_an_alias_bomb_is_refused():
    text = "a0: &a0 [x]\n" + "".join(f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12))
    with pytest.raises(Refusal, match="expands to more than"):
        Document("file", text)


def test_broken_yaml_gets_the_line_and_no_content():
    with pytest.raises(Refusal, match=r"file, line 2: not valid YAML$"):
        Document("file", "a: 1\npassword: hunter2: x\n")


def test_kube_proxy_keeps_its_behaviour_in_nftables_mode():
    text = "mode: ipvs  # was fast\niptables: {masqueradeAll: true, masqueradeBit: 0}\nipvs:\n  syncPeriod: 10s\n  minSyncPeriod: 0s\n"
    result = config.to_nftables(text, liberal_tcp=True)
    assert result.startswith("mode: nftables  # was fast\n")
    assert {key: value for key, value in yaml.safe_load(result).items() if key not in ("iptables", "ipvs")} == {
        "mode": "nftables",
        "nftables": {"masqueradeAll": True, "masqueradeBit": 0, "syncPeriod": "10s"},
        "nodePortAddresses": ["0.0.0.0/0", "::/0"],
        "conntrack": {"tcpBeLiberal": True},
    }


def test_chosen_node_port_addresses_stay():
    assert config.to_nftables("mode: ipvs\nnodePortAddresses: [primary]\n", False) == "mode: nftables\nnodePortAddresses: [primary]\n"


def test_scalars_that_only_python_reads_specially_are_strings():
    assert Document("file", "args: [test, =, <<, 0000-00-00]\n").data == {"args": ["test", "=", "<<", "0000-00-00"]}
