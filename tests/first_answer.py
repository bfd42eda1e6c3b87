"""Compares the lab's assessment from a kubeconfig alone with the one over SSH."""

import json

from lab import control_plane
from lab.layout import state_dir
from lab.scenario import MACHINES
from tests.leaks import all_text, leaks
from tests.playbooks import Run

# The last target, so that containerd's version counts too.
_TARGET = "1.38"
# The first is about what was not seen, and the second needs the kubelet's flags.
_NOT_FOR_BOTH = ("upgrade.not_checked", "upgrade.flag_removed")


def agreed():
    """Returns what each Node runs by the API and its kubelet, once that is seen to agree with its host."""
    over_ssh = Run("refit.k8s.assess", target_kubernetes=_TARGET).succeeds()
    with control_plane.asking_kubelets(state_dir()):
        # The lab's environment names its inventory.
        no_hosts = {"ANSIBLE_INVENTORY": str(state_dir() / "no-inventory"), "KUBECONFIG": str(state_dir() / "assess.conf")}
        alone = Run("refit.k8s.assess", env=no_hosts, target_kubernetes=_TARGET).succeeds()
    print(alone.output)
    assert not leaks(all_text(alone.report_dir.parent), b"lab-marker")
    assert _upgrade_findings(alone) == _upgrade_findings(over_ssh)
    assert not alone.report["has_inventory"]
    hosts, told = _snapshot(over_ssh)["hosts"], _snapshot(alone)["kubelets"]
    for machine in MACHINES:
        _compare(told[machine.node], hosts[machine.host])
    runs = [alone.report["uninspected"]["nodes"][machine.node]["runs"] for machine in MACHINES]
    assert runs == [_as_from_afar(over_ssh.report["details"][machine.node]["runs"]) for machine in MACHINES]
    return runs


def _compare(answer, facts):
    assert answer["error"] is None
    # A kubelet up to 1.34 cannot tell whether failCgroupV1 is set.
    settings = {name: value for name, value in answer["settings"].items() if name != "fail_cgroup_v1"}
    assert settings == {name: facts["kubelet"][name] for name in settings}
    assert sorted(pod["references"] for pod in answer["static_pods"]) == sorted(pod["references"] for pod in facts["static_pods"])


def _as_from_afar(runs):
    return {
        "cgroup": {"hybrid": "v1"}.get(runs["cgroup"], runs["cgroup"]),
        "runtime": f"containerd {runs['containerd']}",
        "static_pods_with_references": int(runs["static_pods_with_references"]),
        "kube_proxy": runs["kube_proxy"],
    }


def _upgrade_findings(run):
    items = [item for item in run.report["findings"] if item["id"].startswith("upgrade.") and item["id"] not in _NOT_FOR_BOTH]
    return {(item["id"], item["subject"], item["severity"], item.get("release")) for item in items}


def _snapshot(run):
    return json.loads((run.report_dir / "snapshot.json").read_text())
