from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible.module_utils.urls import open_url

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.migrations.containerd import artifacts
from tests import mirror


def download(url, names, folder):
    artifacts.download(url, names, folder, lambda address: open_url(address, use_proxy=False))


def test_all_hosts_share_one_download(tmp_path):
    (tmp_path / "release").write_bytes(b"bytes" * 100_000)
    with mirror.serving(tmp_path) as (url, asked), ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _host: download(f"{url}/", ["release"], tmp_path / "run"), range(8)))
    assert asked == ["/release"]
    assert (tmp_path / "run/release").read_bytes() == b"bytes" * 100_000


def test_a_missing_file_is_named_and_not_remembered(tmp_path):
    with mirror.serving(tmp_path) as (url, _asked):
        with pytest.raises(RefitError, match=f"^{url}/release could not be downloaded: HTTP Error 404.*set refit_artifact_dir$"):
            download(url, ["release"], tmp_path / "run")
        (tmp_path / "release").write_text("late")
        download(url, ["release"], tmp_path / "run")
    assert (tmp_path / "run/release").read_text() == "late"
