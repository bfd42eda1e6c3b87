"""One odd manifest must not end the inspection of its node, or the assessment of the cluster."""

import contextlib
import copy
import json
import random
from pathlib import Path

import yaml

from plugins.module_utils.errors import Refusal
from tests.static_pods import COPIES, MANIFEST, WRAPPER, Node

SAMPLE = Path(__file__).parents[2] / "molecule" / "static_pods" / "files"
JUNK = [None, "", "text", "../..", 7, 1.5, True, [], {}, ["text"], [None], [[]], {"name": ["x"]}, {1: 2}]


def places(data):
    for key in range(len(data)) if isinstance(data, list) else data if isinstance(data, dict) else []:
        yield data, key
        yield from places(data[key])


def test_any_field_with_any_value_is_converted_or_refused(tmp_path):
    sample, objects = (yaml.safe_load((SAMPLE / name).read_text()) for name in ("sample.yaml", "objects.yaml"))
    node, chance, outcomes = Node(tmp_path / "root"), random.Random(6), set()
    node.version = "1.34.3"
    for index in range(len(list(places(sample)))):
        manifest = copy.deepcopy(sample)
        parent, key = list(places(manifest))[index]
        parent[key] = chance.choice(JUNK)
        node.put(manifest, *objects["items"])
        state = node.state(*WRAPPER, "static_pods.pull_secret")
        planned = None
        with contextlib.suppress(Refusal):
            planned = node.plan(*WRAPPER, "static_pods.pull_secret")
            paths = [edit.path for edit in planned.edits() if edit.path not in (MANIFEST, "/var/lib/kubelet/config.json")]
            assert all(path.startswith(COPIES) and "/../" not in f"{path}/" for path in paths)
        assert (state == "blocked") == (planned is None), json.dumps([key, parent], default=str)
        outcomes.add(state)
    assert outcomes == {"ready", "blocked", "not_applicable", "unknown"}
