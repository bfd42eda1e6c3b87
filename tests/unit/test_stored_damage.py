"""The files that refit keeps on a node beside the journal give no traceback when they are damaged."""

import pytest

from plugins.module_utils.containerd import staging
from plugins.module_utils.errors import RefitError
from plugins.module_utils.probes import static_pods
from plugins.module_utils.proxy import baseline
from tests.images import Image

DAMAGED = {"cut short": "{", "a list": "[1]", "deep": "[" * 100_000, "a bad probe": '{"format": 1, "run": "a", "probes": [{}]}'}
pytestmark = pytest.mark.parametrize("text", DAMAGED.values(), ids=DAMAGED)


def test_a_proxy_baseline_is_named(image: Image, text: str) -> None:
    image.write("/var/lib/refit/proxy-baseline.json", text)
    with pytest.raises(RefitError, match=r"/var/lib/refit/proxy-baseline.json is damaged: "):
        baseline.load(image.host)


def test_a_release_counts_as_not_staged(image: Image, text: str) -> None:
    image.write(f"{staging.folder_of('runc')}/sha256.json", text)
    assert staging.hashes(image.host, "runc") is None


def test_a_static_pods_record_is_left_for_the_controller_to_name(lab_node: Image, text: str) -> None:
    lab_node.write(f"{static_pods.RECORDS}/a_b.1.json", text)
    assert lab_node.read().facts["manifests"]["records"] == {f"{static_pods.RECORDS}/a_b.1.json": []}
