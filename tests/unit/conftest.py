import pytest

from tests import snapshots
from tests.images import Image


def pytest_itemcollected(item):
    item.add_marker("short")


@pytest.fixture
def image(tmp_path):
    return Image(tmp_path / "root")


@pytest.fixture
def lab_node(tmp_path):
    return Image.of_lab_node(tmp_path / "root")


@pytest.fixture
def snapshot(lab_node):
    return snapshots.of_two_nodes(lab_node)
