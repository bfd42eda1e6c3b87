"""A byte that is not UTF-8 stays as it is in a file that refit edits, and never reaches a fact."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import texts
from plugins.module_utils.boot import arguments, grubenv, loaders
from plugins.module_utils.errors import Refusal
from plugins.module_utils.reboot import kernel, table
from plugins.plugin_utils.formats import toml_text, yaml_text
from plugins.plugin_utils.migrations.cgroup import boot, kubelet_edits
from plugins.plugin_utils.migrations.kube_proxy import host_files
from plugins.plugin_utils.migrations.static_pods import gate
from plugins.plugin_utils.plan import node_facts
from tests.images import CASES, Image

COMMENT = b"# caf\xe9 \xff\r\n"
FLAGS = "/etc/default/kubelet"


@given(st.binary())
def test_any_bytes_come_back_and_can_be_shown(content):
    assert texts.encode(texts.decode(content)) == content
    assert texts.readable(content).encode("utf-8").decode("utf-8") == texts.readable(content)


@pytest.mark.parametrize("start", [COMMENT, b"\xef\xbb\xbf" + COMMENT])
@pytest.mark.parametrize(
    ("flag", "edits"), [("--cgroup-driver=cgroupfs", kubelet_edits.for_v2), (f"--feature-gates={gate.GATE}=false", gate.edits)]
)
def test_both_migrations_edit_the_kubelets_flags_alike(lab_node, start, flag, edits):
    lab_node.write(FLAGS, start + f'KUBELET_EXTRA_ARGS="--v=2 {flag}"\n'.encode())
    lab_node.apply(edits(lab_node.read()))
    assert (lab_node / FLAGS).read_bytes() == start + b'KUBELET_EXTRA_ARGS="--v=2"\n'


def test_kube_proxys_flags(tmp_path):
    image, path = Image(tmp_path, CASES / "estates/proxy-flag-timeouts/root"), "/etc/default/kube-proxy"
    (clean,) = host_files.edits(image.read(), "nftables", liberal_tcp=True)
    image.write(path, COMMENT + clean.before)
    assert [edit.after for edit in host_files.edits(image.read(), "nftables", liberal_tcp=True)] == [COMMENT + clean.after]


def test_a_boot_file_and_the_facts_of_its_edit(lab_node):
    lab_node.write("/etc/default/grub", b'GRUB_CMDLINE_LINUX="label=\xe9 systemd.unified_cgroup_hierarchy=0"\n')
    lab_node.write("/proc/cmdline", b"label=\xe9\n")
    assert "label=\ufffd".encode() in json.dumps(node_facts.describe(lab_node.read()), ensure_ascii=False).encode()
    lab_node.apply(boot.edits(lab_node.read()))
    assert (lab_node / "/etc/default/grub").read_bytes() == b'GRUB_CMDLINE_LINUX="label=\xe9"\n'


def test_grubs_environment_block(image):
    image.write("/grubenv", b"# GRUB Environment Block\ntitle=caf\xe9\n".ljust(1024, b"#"))
    grubenv.write(image.host, "/grubenv", "next_entry", "trial")
    assert (image / "/grubenv").read_bytes() == b"# GRUB Environment Block\ntitle=caf\xe9\nnext_entry=trial\n".ljust(1024, b"#")


def test_the_entry_of_a_kernel_that_came_after_the_migration(image):
    entry = b"title caf\xe9\nlinux /vmlinuz\noptions ro"
    image.write("/boot/loader/entries/new.conf", entry + f" {arguments.V2}\n".encode())
    loaders.undo(image.host, {"loader": "bls", "entries": [], "arguments": []})
    assert (image / "/boot/loader/entries/new.conf").read_bytes() == entry + b"\n"


def test_the_file_of_kept_sysctls(image):
    image.write(kernel.SYSCTL_FILE, COMMENT)
    image.write("/proc/sys/vm/max_map_count", "262144\n")
    table.keep(image.host, "run")
    assert (image / kernel.SYSCTL_FILE).read_bytes() == COMMENT + b"vm.max_map_count = 262144\n"


@pytest.mark.parametrize("document", [yaml_text.Document, toml_text.Document])
def test_yaml_and_toml_are_refused_with_the_line(document):
    with pytest.raises(Refusal, match="/file, line 2: not UTF-8"):
        document("/file", texts.decode(b"\n" + COMMENT))
