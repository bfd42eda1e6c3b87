"""Rules about the source that no linter knows."""

import ast
import re
from pathlib import Path

import pytest

from plugins.plugin_utils.model.findings import CATALOGUE

PLUGINS = Path(__file__).parents[2] / "plugins"


def sources(*folders):
    return [path for folder in folders for path in sorted((PLUGINS / folder).rglob("*.py"))]


@pytest.mark.parametrize("path", sources("module_utils", "modules"), ids=lambda path: path.name)
def test_node_code_is_python_3_6(path):
    tree = ast.parse(path.read_text(), feature_version=(3, 6))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module}
    assert not [name for name in imported if name in ("dataclasses", "__future__")]
    assert not [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Subscript) and getattr(node.value, "id", "") in ("list", "dict", "tuple", "set")
    ]


def test_there_are_at_most_five_private_modules():
    assert 0 < len([path for path in sources("modules") if path.name.startswith("_")]) <= 5


def test_the_catalogue_has_exactly_the_findings_that_the_code_raises():
    text = "".join(path.read_text() for path in sources("plugin_utils", "module_utils", "action"))
    families = "|".join({name.split(".")[0] for name in CATALOGUE})
    raised = re.findall(r'(?:finding|Refusal|Row)\(\s*"([a-z_]+\.\w+)"', text)
    constants = re.findall(rf'\n[A-Z_]+ = "((?:{families})\.(?!json")\w+)"', text)
    assert {*raised, *constants} == set(CATALOGUE)


def test_only_the_back_ends_name_a_unit_of_the_kubelet_or_the_runtime():
    named = re.compile(
        r'(journalctl -u|"systemctl", .*"|Service\(\w+, "|launch\.find\(\w+, ") ?(kubelet|containerd|crio|docker)\b|"(kubelet|containerd)\.service'
    )
    paths = [path for path in sources("plugin_utils", "module_utils") if path.parent.name not in ("runtimes", "distributions")]
    assert [path.name for path in paths if named.search(path.read_text())] == []
