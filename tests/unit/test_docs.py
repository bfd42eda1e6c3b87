"""What the docs and the messages name has to exist."""

import re
from pathlib import Path

import pytest

from plugins.plugin_utils.model.findings import CATALOGUE, FILES
from plugins.plugin_utils.roll import variables
from tools import role_specs

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("roles/*/README.md")])
TEXTS = [
    *PAGES,
    *FILES,
    *sorted(path for pattern in ("plugins/**/*.py", "plugins/**/*.j2", "awx/*", "roles/*/*/*.yml") for path in ROOT.glob(pattern)),
]
FAMILIES = "|".join(sorted({name.partition(".")[0] for name in CATALOGUE}))


def named(path):
    return str(path.relative_to(ROOT))


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{target}#{anchor}"


def test_the_paths_that_are_named_exist():
    pattern = r"(?<![\w./-])((?:awx|data|docs|examples|lab|molecule|playbooks|plugins|rbac|roles|tests|tools)/[\w./-]*\.(?:ya?ml|md|py|json|sh|png))\b"
    missing = {(named(path), name) for path in TEXTS for name in re.findall(pattern, path.read_text()) if not (ROOT / name).exists()}
    assert missing == set()


def test_the_variables_that_are_named_exist():
    found = {(named(path), name) for path in TEXTS for name in re.findall(r"(?<![\w.])refit_([a-z_]*[a-z])\b", path.read_text())}
    assert {item for item in found if item[1] not in variables.VARIABLES} == set()


def test_the_findings_that_the_docs_name_exist():
    found = {(named(page), name) for page in PAGES for name in re.findall(rf"`((?:{FAMILIES})\.[a-z0-9_]+)[`:]", page.read_text())}
    assert {item for item in found if item[1] not in CATALOGUE and not item[1].endswith((".json", ".service", ".io", ".yml"))} == set()


def test_only_a_finding_about_a_drain_links_to_the_page_on_draining():
    assert {name.partition(".")[0] for name, entry in CATALOGUE.items() if "safely-drain-node" in entry["link"]} == {"drain"}


def test_the_roles_argument_specs_are_current():
    assert {path: path.read_text() for path in role_specs.files()} == role_specs.files()
