"""What the scenarios observe on the lab, without refit's help."""

import json

import testinfra

from lab import cluster, releases
from lab.layout import BUSYBOX_IMAGE, state_dir
from lab.process import wait_until

SECRET = b"lab-marker-7c1e\x00\xff\n"
ORIGINAL = {"cgroup": "v1", "containerd": "1.6.20", "static Pod": "absent", "kube-proxy": "ipvs"}
_WATCHED = "/etc /usr/local /boot/grub/*.cfg /usr/bin/containerd* /usr/bin/ctr /var/lib/kubelet/config.yaml /var/lib/refit-static-pods"


def migrated():
    return {"cgroup": "v2", "containerd": releases.version_of(releases.tarball_2()), "static Pod": "running", "kube-proxy": "nftables"}


def host_of(machine):
    return testinfra.get_host(f"ssh://{machine.host}", ssh_config=str(state_dir() / "ssh_config"), sudo=True, timeout=30)


def files(machine):
    """Type, mode, owner and content of all that refit might touch."""
    script = f"paths=$(ls -d {_WATCHED} 2>/dev/null); find $paths -printf '%p %y %m %U:%G %l\\n'; find $paths -type f -exec md5sum {{}} +"
    return sorted(host_of(machine).check_output(script).splitlines())


def boots(machine):
    return len(json.loads(host_of(machine).check_output("journalctl --list-boots --output json")))


def boots_v2_for_good(machine):
    menu = cluster.ssh(machine, "cat /boot/grub/*.cfg /boot/grub/grubenv")
    return "unified_cgroup_hierarchy=1" in menu and "unified_cgroup_hierarchy=0" not in menu and "refit-trial" not in menu


def has_ipvs_interface(machine):
    return "kube-ipvs0" in host_of(machine).check_output("ip -brief link")


def cluster_objects():
    """Leaves out what the cluster itself keeps changing."""
    items = cluster.get("nodes,pods,daemonsets,configmaps", "--all-namespaces")["items"]
    items += cluster.get("leases", "--namespace=kube-system", "--field-selector=metadata.name=refit")["items"]
    return {
        item["metadata"]["uid"]: [item["metadata"].get(key) for key in ("name", "labels", "annotations")]
        + [item.get("spec"), item.get("data")]
        for item in items
    }


def is_in_service(machine, own_marks=()):
    node = cluster.get("node", machine.node)
    marks = [key for key in (*node["metadata"]["labels"], *node["metadata"]["annotations"]) if "exclude-from" in key or "autoscaler" in key]
    return cluster.is_ready(node) and not node["spec"].get("unschedulable") and marks == list(own_marks)


def progress(machine):
    return json.loads(cluster.get("node", machine.node)["metadata"]["annotations"].get("refit.k8s/progress", "{}"))


def lock_holder():
    leases = cluster.get("leases", "--namespace=kube-system", "--field-selector=metadata.name=refit")["items"]
    return leases[0]["spec"]["holderIdentity"] if leases else None


def failure(machine, run):
    """Waits for a run to fail and free its lock. Returns what its report says of the machine."""
    run.fails()
    assert run.report["run"]["outcome"] == "failed"
    assert lock_holder() is None
    print(*run.report["run"]["messages"])
    return run.report["run"]["nodes"][machine.node]


def remember(name, value):
    """For a later step of the scenario, which is another process."""
    (state_dir() / f"{name}.json").write_text(json.dumps(value))


def recall(name):
    return json.loads((state_dir() / f"{name}.json").read_text())


def run_pod(machine, name, script, image=BUSYBOX_IMAGE, pull_secret=None, **container):
    """Returns what the script prints."""
    spec = {
        "nodeName": machine.node,
        "restartPolicy": "Never",
        "imagePullSecrets": [{"name": pull_secret}] if pull_secret else [],
        "containers": [{"name": name, "image": image, "command": ["sh", "-c", script], **container}],
    }
    cluster.kubectl("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}))
    try:
        wait_until(f"Pod {name} to finish", lambda: cluster.get("pod", name)["status"]["phase"] == "Succeeded", 300)
        return cluster.kubectl("logs", name)
    finally:
        cluster.kubectl("delete", "pod", name, "--wait=false")


def record_of_proxies_and_pods():
    """The lab's logs end with it. These tell a Pod that left too soon from a proxy that wrote wrong rules."""
    columns = "--output=custom-columns=:lastTimestamp,:source.host,:involvedObject.name,:reason"
    events = cluster.kubectl("get", "events", "--all-namespaces", "--sort-by=lastTimestamp", columns)
    logs = cluster.kubectl("logs", "--namespace=kube-system", "--selector=k8s-app=kube-proxy", "--prefix", "--tail=60")
    return "\n".join(events.splitlines()[-80:] + logs.splitlines())


def web_pods():
    return cluster.get("pods", "--selector=app=web")["items"]


def let_leaving_web_pods_serve_for(seconds):
    """For a scenario with a client. The usual 10 s keep drains short, but a busy node's kube-proxy can lag by more."""
    grace, count = seconds + 15, cluster.get("deployment", "web")["spec"]["replicas"]
    pod = {
        "terminationGracePeriodSeconds": grace,
        "containers": [{"name": "web", "lifecycle": {"preStop": {"sleep": {"seconds": seconds}}}}],
    }
    cluster.kubectl("patch", "deployment", "web", "--patch", json.dumps({"spec": {"template": {"spec": pod}}}))
    wait_until("the earlier Pods to end", lambda: [pod["spec"]["terminationGracePeriodSeconds"] for pod in web_pods()] == [grace] * count)


def role_play(folder, role):
    """A user's own play that has only this role."""
    (folder / "play.yml").write_text(
        json.dumps([{"hosts": "all", "serial": 1, "gather_facts": False, "become": True, "roles": [f"refit.k8s.{role}"]}])
    )
    return folder / "play.yml"
