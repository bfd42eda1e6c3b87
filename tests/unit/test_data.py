"""The data files, and what is generated from them."""

from collections import Counter

import jsonschema
import pytest

from plugins.plugin_utils.model import findings
from plugins.plugin_utils.model.releases import DATA, load
from plugins.plugin_utils.upgrade import upstream
from tools import findings_page


@pytest.mark.parametrize(("name", "schema"), [("kubernetes.yml", "kubernetes"), *[(name, "findings") for name in findings.FILES]])
def test_a_data_file_has_its_shape(name, schema):
    jsonschema.validate(load(name), load(f"schemas/{schema}.yml"))


def test_a_version_without_quotes_is_caught():
    data = load("kubernetes.yml")
    data["changes"]["selinux_mount"] = 1.40
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, load("schemas/kubernetes.yml"))


def test_no_id_and_no_gate_is_listed_twice():
    names = [name for file in findings.FILES for name in load(file)["findings"]] + upstream.KUBERNETES["kept_gates"]
    names += [gate for gates in upstream.KUBERNETES["removed_gates"].values() for gate in gates]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_every_target_has_its_list_of_removed_gates():
    assert list(upstream.KUBERNETES["removed_gates"]) == upstream.TARGETS


def test_the_page_of_findings_is_current():
    assert (DATA.parent / "docs" / "findings.md").read_text() == findings_page.render(), "Run: make docs"
