"""A node that has been upgraded, and whose files something has changed since. A program's content is its version."""

import json
from unittest import mock

import pytest

from plugins.module_utils import changes, restore
from plugins.module_utils.containerd import daemon, next_start, release, staging, unit
from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.migrations.containerd.migration import Containerd
from plugins.plugin_utils.migrations.parts import Job
from plugins.plugin_utils.model.findings import CATALOGUE
from plugins.plugin_utils.plan import node_facts
from tests.containerd_configs import CRI, PATH, put_case
from tests.snapshots import ids, of_two_nodes, put, run, settings_of

OLD, NEW = "1.7.24", "2.3.7"
PROGRAM = "/usr/local/bin/containerd"


class Machine:
    """The real plan, edits, install and journal, around a daemon that is only its version."""

    def __init__(self, image, monkeypatch):
        self.image, self.version = image, OLD
        self.snapshot = of_two_nodes(image)
        image.write("/usr/bin/containerd", OLD)
        (image / staging.FOLDER).mkdir(parents=True)
        (image / unit.INSTALL_FOLDER).mkdir(exist_ok=True)
        runtime = mock.Mock(version=lambda: self.version, configuration=lambda: {"sandboxImage": "site/pause:1"})
        monkeypatch.setattr(release.runtimes, "client", lambda host: runtime)
        monkeypatch.setattr(daemon, "version_of", lambda host, path: host.text(path))
        monkeypatch.setattr(daemon, "open_files", lambda host, runtime: "1024:4096")

    def read(self):
        reading = self.image.read()
        running = {"version": self.version, "cgroup_driver": "cgroupfs", "sandbox_image": "site/pause:1" if self.version == OLD else None}
        reading.facts["containerd"].update(running=running, next_start=next_start.program(self.image.host))
        return reading

    def assess(self, **variables):
        facts = node_facts.describe(self.read(), settings_of(**variables))
        put(self.snapshot, {f"host.{key}": json.loads(json.dumps(facts[key])) for key in ("containerd", "journal", "diffs", "refusals")})
        return run(self.snapshot, migrations="containerd", **variables)

    def drift(self):
        return [item.evidence for item in self.assess().findings if CATALOGUE[item.id].get("is_drift")]

    def migrate(self, name, **variables):
        result = self.assess(**variables)
        assert ids(result) == []
        work = result.work["host-a"]
        (change,) = work.changes
        with staging.filling(self.image.host, f"containerd-{change.goal}"):
            for program in staging.PROGRAMS:
                self.image.write(f"{staging.FOLDER}/containerd-{change.goal}/{program}", change.goal)
        for part in Containerd().parts(Job(work, change, "migrate", settings_of(**variables), None), self.read()).edits:
            if part.name == "release":
                release.ensure(self.image.host, {**part.arguments, "run": name}, check_mode=False)
            else:
                changes.apply(self.image.host, name, "containerd", [edit.change() for edit in part.edits], False, part.arguments["origin"])
        self.restart()
        return change

    def restart(self):
        self.version = next_start.program(self.image.host)["version"]

    def files(self):
        return {path: state for path, state in self.image.tree().items() if not path.startswith(staging.FOLDER)}


@pytest.fixture
def machine(lab_node, monkeypatch):
    return Machine(lab_node, monkeypatch)


@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize("path", [unit.DROP_IN, PROGRAM])
def test_a_next_start_on_1x_is_named_and_repaired_and_a_rollback_arrives_at_the_origin(machine, path, is_restarted):
    before = machine.files()
    machine.migrate("first")
    assert (machine.assess().nodes["a"]["containerd"], machine.drift()) == ("done", [])
    if path == PROGRAM:
        machine.image.write(PROGRAM, "1.7.30")
    else:
        (machine.image / path).unlink()
    if is_restarted:
        machine.restart()
    assert machine.assess().nodes["a"]["containerd"] == "ready"
    assert [path in evidence for evidence in machine.drift()] == [True]
    change = machine.migrate("second")
    assert (change.origin, change.before[:2], machine.version, machine.drift()) == (OLD, "1.", NEW, [])
    assert machine.read().facts["journal"]["origins"] == {"containerd": OLD}
    restore.restore(machine.image.host, None, None, check_mode=False)
    assert machine.files() == before


@pytest.mark.parametrize("addition", [b"", b"# Managed by Puppet\n"])
@pytest.mark.parametrize("case", [None, "mirrors-path-auth-tls", "versionless-v1", "versionless-with-v2-names"])
def test_a_config_that_was_put_back_is_named_and_converted_again(machine, case, addition):
    if case:
        put_case(machine.image, case)
    before, original = machine.files(), machine.image.host.read(PATH)
    machine.migrate("first")
    converted = machine.image.host.read(PATH)
    assert machine.drift() == []
    machine.image.write(PATH, addition + original)
    assert [PATH in evidence for evidence in machine.drift()] == [True]
    machine.migrate("second")
    assert (machine.image.host.read(PATH).replace(addition, b""), machine.drift()) == (converted, [])
    restore.restore(machine.image.host, None, None, check_mode=False)
    assert machine.files() == before


def test_a_harmless_edit_is_no_drift_and_still_stops_a_rollback(machine):
    machine.migrate("first")
    text = machine.image.host.text(PATH).replace("site/pause:1", "site/pause:2")
    machine.image.write(PATH, f'{text}# ours\n[debug]\nlevel = "debug"\n')
    machine.image.write("/usr/bin/containerd", "1.6.20")
    assert (machine.assess().nodes["a"]["containerd"], machine.drift()) == ("done", [])
    with pytest.raises(Refusal, match="file_edited"):
        restore.restore(machine.image.host, None, None, check_mode=True)


@pytest.mark.parametrize("text", ['disabled_plugins = ["cri"]', "version = 2\n[a", 'imports = ["missing.toml"]'])
def test_a_config_that_cannot_be_converted_is_drift_and_blocks(machine, text):
    machine.migrate("first")
    machine.image.write(PATH, text)
    assert (machine.assess().nodes["a"]["containerd"], [PATH in evidence for evidence in machine.drift()]) == ("blocked", [True])


def test_drift_is_seen_after_the_journal_is_pruned(machine):
    original = machine.image.host.read(PATH)
    machine.migrate("first")
    restore.prune(machine.image.host, ["containerd"], check_mode=False)
    for name in ("second", "third"):
        machine.image.write(PATH, original)
        assert machine.drift()
        machine.migrate(name)
        assert "site/pause:1" in machine.image.host.text(PATH)


def test_a_repair_keeps_the_2x_that_runs(machine):
    machine.migrate("first", containerd_version="2.3.5")
    (machine.image / unit.DROP_IN).unlink()
    assert machine.migrate("second").goal == "2.3.5"


def test_a_2x_that_refit_did_not_install_has_drift_only_where_it_would_not_start(machine):
    machine.image.write("/usr/bin/containerd", NEW)
    machine.restart()
    machine.image.write(PATH, f'version = 2\nimports = ["*.part"]\n[{CRI}.registry.mirrors.x]\nendpoint = ["https://a"]\n')
    assert machine.assess().nodes["a"]["containerd"] == "done"
    machine.image.write("/etc/containerd/a.part", "version = 4\n")
    assert ["a.part" in evidence for evidence in machine.drift()] == [True]
    machine.migrate("first")
    assert machine.drift() == []


def test_a_downgraded_package_is_drift(machine):
    machine.version = NEW
    assert ["/usr/bin/containerd" in evidence for evidence in machine.drift()] == [True]
    put(machine.snapshot, {"node.runtime": f"containerd://{NEW}-k3s1"})
    assert machine.drift() == [], "k3s does not use containerd.service"


def test_nvidias_toolkit_may_write_its_import_at_any_version(machine):
    put_case(machine.image, "nvidia-drop-in")
    machine.image.write(
        "/var/lib/kubelet/config.yaml", machine.image.host.text("/var/lib/kubelet/config.yaml").replace("cgroupfs", "systemd")
    )
    machine.migrate("first", waivers={"containerd.settings_wake_up": "wanted"})
    for version in (2, 3, 4):
        machine.image.write("/etc/containerd/conf.d/99-nvidia.toml", f"version = {version}\n")
        assert machine.drift() == []
