"""The report's variables, rendered by Ansible as Kubespray's download role would render them."""

import json
import os
import subprocess

import pytest
import yaml

from plugins.plugin_utils.migrations.containerd.migration import kubespray_variables

FOLDER = "https://github.com/containerd/containerd/releases/download/v2.3.7"
SUM = "ab" * 32


def rendered(tmp_path, table_prefix, glibc, artifact_dir=None):
    """Returns the address and the checksum that get_url would be given."""
    lines = kubespray_variables("2.3.7", [{"system": {"glibc": glibc, "architecture": "x86_64"}}], artifact_dir)
    defaults = {
        "image_arch": "amd64",
        "containerd_download_url": FOLDER + "/containerd-{{ containerd_version }}-linux-{{ image_arch }}.tar.gz",
        "containerd_archive_checksums": {"amd64": {"1.7.24": table_prefix + "0" * 64}},
    }
    (tmp_path / "vars.json").write_text(json.dumps({**defaults, **yaml.safe_load("\n".join(lines))}))
    message = "msg='<{{ containerd_download_url }} " + ("" if table_prefix else "sha256:") + "{{ containerd_archive_checksum }}>'"
    command = ["ansible", "localhost", "--module-name=debug", f"--args={message}", f"--extra-vars=@{tmp_path}/vars.json"]
    output = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, env={**os.environ, "ANSIBLE_NOCOLOR": "1"})
    return output.partition("<")[2].partition(">")[0].split()


@pytest.mark.parametrize(("table_prefix", "glibc", "build"), [("", "2.28", "containerd-static"), ("sha256:", "2.36", "containerd")])
def test_the_download_suits_the_node_and_its_checksum_names_the_algorithm_once(tmp_path, table_prefix, glibc, build):
    url = f"{FOLDER}/{build}-2.3.7-linux-amd64.tar.gz"
    assert rendered(tmp_path, table_prefix, glibc) == [url, f"sha256:{url}.sha256sum"]


def test_a_prepared_folder_gives_the_checksum_itself(tmp_path):
    (tmp_path / "containerd-2.3.7-linux-amd64.tar.gz.sha256sum").write_text(f"{SUM}  containerd-2.3.7-linux-amd64.tar.gz\n")
    assert rendered(tmp_path, "", "2.36", str(tmp_path))[1] == f"sha256:{SUM}"
