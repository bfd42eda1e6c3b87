"""A rollback is refused where the backups are gone."""

import json
from typing import Any

import pytest

from plugins.module_utils import restore
from plugins.module_utils.errors import Refusal
from plugins.module_utils.journal import Journal
from plugins.plugin_utils.model.edits import Edit
from plugins.plugin_utils.model.findings import CATALOGUE
from tests.images import Image
from tests.unit.test_journal_damage import FILE, RELEASED

# What 0.1.0 leaves after a rollback, and after pruning too.
EMPTIED = json.dumps({**RELEASED, "entries": []})


def write(image: Image, migration: str, run: str) -> None:
    image.apply([Edit(f"/{migration}", after=run.encode(), is_secret=True)], migration, run)


def undo(image: Image, migrations: list[str] | None = None, run: str | None = None, check_mode: bool = False) -> dict[str, Any]:
    return restore.restore(image.host, migrations, run, check_mode)


def pruned(image: Image) -> Any:
    return Journal(image.host).summary()["pruned"]


@pytest.fixture
def node(image: Image) -> Image:
    write(image, "cgroup", "first")
    write(image, "static_pods", "first")
    restore.prune(image.host, ["cgroup", "kube_proxy"], check_mode=False)
    return image


def test_only_a_migration_that_had_written_counts_as_pruned(node: Image) -> None:
    assert not restore.prune(node.host, ["cgroup"], check_mode=False)["changed"]
    restore.prune(node.host, ["static_pods"], check_mode=True)
    assert node.read().facts["journal"]["pruned"] == ["cgroup"]


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize(("migrations", "run"), [(None, None), (["cgroup"], None), (["static_pods", "cgroup"], None), (None, "first")])
def test_the_rollback_is_refused_whole(node: Image, migrations: list[str] | None, run: str | None, check_mode: bool) -> None:
    before = node.tree()
    with pytest.raises(Refusal, match=r"rollback.backups_pruned: the backups of cgroup "):
        undo(node, migrations, run, check_mode)
    assert node.tree() == before


def test_no_waiver_lifts_the_refusal() -> None:
    entry = CATALOGUE["rollback.backups_pruned"]
    assert (entry["severity"], entry.get("waivable", False)) == ("blocker", False)


def test_another_migration_is_still_rolled_back(node: Image) -> None:
    assert undo(node, ["static_pods", "kube_proxy"])["paths"] == ["/static_pods"]
    assert pruned(node) == ["cgroup"]


def test_a_later_write_is_rolled_back_and_that_can_be_repeated(node: Image) -> None:
    write(node, "cgroup", "second")
    assert pruned(node) == []
    undo(node, ["cgroup"])
    assert (node / "/cgroup").read_text() == "first"
    assert not undo(node, ["cgroup"])["changed"]


def test_a_later_run_that_fails_is_restored_and_leaves_the_node_pruned(node: Image) -> None:
    assert not undo(node, ["cgroup"], "second")["changed"]
    write(node, "cgroup", "second")
    assert undo(node, ["cgroup"], "second")["changed"]
    assert pruned(node) == ["cgroup"]


def test_a_node_that_the_release_pruned_is_known_by_its_files(image: Image) -> None:
    for entry in RELEASED["entries"]:
        if entry["kind"] == "path" and entry["after"]["type"] == "file":
            image.write(entry["path"], "")
    assert pruned(image) == []
    image.write(FILE, json.dumps(RELEASED))
    assert pruned(image) == []
    image.write(FILE, EMPTIED)
    assert pruned(image) == ["cgroup", "containerd", "kube_proxy", "static_pods"]
    with pytest.raises(Refusal, match=r"rollback.backups_pruned"):
        undo(image, ["containerd"])
    write(image, "containerd", "later")
    undo(image, ["containerd"])
    assert pruned(image) == ["cgroup", "kube_proxy", "static_pods"]


def test_a_node_that_the_release_rolled_back_is_not_pruned(image: Image) -> None:
    image.write(FILE, EMPTIED)
    assert pruned(image) == []
    assert not undo(image)["changed"]
