"""A migration is one package and one entry in the registry."""

import json
import shutil
from pathlib import Path

import jsonschema

from tests.rolls import MIGRATED, ORIGINAL

CHECKOUT = Path(__file__).parents[2]


def collection_with_the_toy(folder):
    copy = folder / "ansible_collections/refit/k8s"
    for name in ("data", "meta", "playbooks", "plugins", "roles"):
        shutil.copytree(CHECKOUT / name, copy / name)
    shutil.copy(CHECKOUT / "requirements.txt", copy)
    migrations = copy / "plugins/plugin_utils/migrations"
    shutil.copytree(CHECKOUT / "tests/cases/motd", migrations / "motd")
    registry = (migrations / "registry.py").read_text().replace("KubeProxy()]", "KubeProxy(), Motd()]")
    (migrations / "registry.py").write_text(f"from .motd.migration import Motd\n{registry}")
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder)}


def test_a_fifth_migration_is_assessed_planned_rolled_reported_and_undone(site, on_site, tmp_path):
    site.node.image.write("/etc/motd", "Old.\n")
    files, environment = site.node.files(), collection_with_the_toy(tmp_path / "collections")

    assessed = on_site("refit.k8s.assess", env=environment).succeeds()
    assert assessed.report["nodes"]["one"]["motd"] == "ready"
    assert ("motd.old", "one") in assessed.findings("warning")
    assert "-Old.\n+Migrated." in assessed.report["plan"]["diffs"]["one"]["motd"][0]

    rolled = on_site("refit.k8s.migrate", env=environment, approved_plan=assessed.report["plan"]["fingerprint"]).succeeds()
    site.assert_runs(MIGRATED)
    assert site.node.image.host.text("/etc/motd") == "Migrated.\n"
    jsonschema.validate(rolled.report, json.loads((CHECKOUT / "data/schemas/report.schema.json").read_text()))
    page = (rolled.report_dir / "report.md").read_text()
    assert "| kube-proxy | message of the day |" in page and page.count("ready -> done") == 5 and "motd: Migrated." in page

    on_site("refit.k8s.rollback", env=environment, migrations="motd").succeeds()
    site.assert_runs(MIGRATED)
    assert (site.node.image.host.text("/etc/motd"), site.node.running["boots"]) == ("Old.\n", 3)
    on_site("refit.k8s.rollback", env=environment).succeeds()
    site.assert_runs(ORIGINAL)
    assert site.node.files() == files
