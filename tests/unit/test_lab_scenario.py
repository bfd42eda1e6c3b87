import os
import subprocess
import sys

import pytest
import yaml

from lab import scenario
from lab.layout import Machine
from lab.process import LabError

SCENARIOS = sorted(scenario.SCENARIOS.glob("*/molecule.yml"))


def node(number, **keys):
    return {"name": f"vm{number}", "kind": "fleet", "kubernetes": "1.33.4", **keys}


@pytest.fixture
def read(tmp_path):
    def read(*platforms, has_kvm=False):
        (tmp_path / "molecule.yml").write_text(yaml.safe_dump({"platforms": list(platforms)}))
        return scenario.read(tmp_path / "molecule.yml", has_kvm)

    return read


def test_a_scenario_states_its_nodes_and_its_kubernetes(read):
    machines = (Machine(1, "qemu", "a"), Machine(2, "fleet", "b"))
    assert read(node(1, kind="qemu", zone="a"), node(2, zone="b")) == scenario.Cluster(machines, "1.33.4")


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.parent.name)
def test_with_kvm_no_scenario_needs_the_fleets_kernel(path):
    assert {machine.kind for machine in scenario.read(path, has_kvm=True).machines} <= {"qemu", "el"}


def test_without_kvm_only_the_scenarios_that_test_grub_have_qemu_guests():
    kinds = {path.parent.name: [machine.kind for machine in scenario.read(path, has_kvm=False).machines] for path in SCENARIOS}
    assert {name: kinds[name].count("qemu") for name in kinds if "qemu" in kinds[name]} == {"cgroup": 2, "default": 1, "faults": 1}
    assert kinds["fleet"] == ["fleet"] * 5


@pytest.mark.parametrize(
    ("platforms", "cause"),
    [
        ([], "from 1 to 9 nodes"),
        ([node(number) for number in range(1, 11)], "from 1 to 9 nodes"),
        ([node(2)], "node 1 has to be named vm1"),
        ([node(1, kind="uml")], "the kind of vm1 has to be fleet, qemu or el"),
        ([node(1, zones="a")], "vm1 has the key zones"),
        ([node(1, kubernetes=1.34)], "a full version"),
        ([node(1, kubernetes="1.30.3")], "from 1.31.0 on"),
        ([node(1), node(2, kubernetes="1.34.3")], "vm2 has another Kubernetes"),
        ([node(1, control_plane=True), node(2)], "vm2 differs from the first node in control_plane"),
    ],
)
def test_a_cluster_that_the_lab_cannot_start_is_refused(read, platforms, cause):
    with pytest.raises(LabError, match=cause):
        read(*platforms)


def test_an_unknown_scenario_is_named_before_anything_is_built():
    environment = {**os.environ, "REFIT_LAB_SCENARIO": "absent"}
    command = [sys.executable, "-m", "lab", "check"]
    done = subprocess.run(command, cwd=scenario.SCENARIOS.parent, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (1, f"lab: {scenario.SCENARIOS}/absent/molecule.yml does not exist\n")
