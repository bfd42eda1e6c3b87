"""The real kubelet is the judge. The tests run in order, on one node that starts with the gate off."""

import base64
import json
import re
from pathlib import Path

import pytest
import yaml

from lab import cluster
from lab.layout import BUSYBOX_IMAGE
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.leaks import all_text, leaks
from tests.playbooks import Run

SCENARIO = Path(__file__).parents[1]
(NODE,) = MACHINES
STATIC = f"sample-{NODE.node}"
MANIFESTS = "/etc/kubernetes/manifests"
CONFIG = "/var/lib/kubelet/config.yaml"
GATE = "PreventStaticPodAPIReferences"
WAIVERS = {"static_pods.shell_wrapper": "the kubelet is 1.34", "static_pods.pull_secret": "the lab has one tenant"}
# The kubelet's volumes hold symlinks into hidden folders, and have a root that everyone could write to if it were not read-only.
LISTING = r"""
cd /in
paths=$(find -L . -mindepth 1 -name '..*' -prune -o -print)
stat -Lc '%n %F %a %u:%g' $paths | sed -E 's/^(\.\/[a-z]+ directory) [0-9]+/\1/' | sort
md5sum $(find -L $paths -maxdepth 0 -type f) | sort
for folder in secret settings bundle absent secret/deep/scratch; do (: >$folder/new) 2>/dev/null && rm $folder/new && echo "can write to $folder"; done
base64 -w0 /proc/1/environ
"""


def small_pod(name, namespace, seconds, **container):
    main = {"name": "main", "image": BUSYBOX_IMAGE, "command": ["sleep", str(seconds)], **container}
    spec = {"hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [main]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def put_manifest(name, text):
    cluster.ssh(NODE, f"cat >{MANIFESTS}/.new; mv {MANIFESTS}/.new {MANIFESTS}/{name}", stdin=text)


def environment_of(seconds):
    """Of the process `sleep SECONDS`, which needs no mirror Pod."""
    return cluster.ssh(NODE, f"pid=$(pgrep -xf 'sleep {seconds}'); cat /proc/$pid/environ").split("\0")


def seen_by(pod):
    *files, environment = cluster.kubectl("exec", pod, "--", "sh", "-c", LISTING).splitlines()
    return files, dict(entry.split("=", 1) for entry in base64.b64decode(environment).decode().split("\0") if entry)


def rotate(token):
    cluster.kubectl("patch", "secret", "sample", "--patch", json.dumps({"stringData": {"token": token}}))


def assess():
    return Run("refit.k8s.assess", "--limit", NODE.host, "-vvvv", migrations="static_pods").succeeds()


def role(**variables):
    return Run(SCENARIO / "converge.yml", "-vvvv", "--diff", **{"waivers": WAIVERS, "verify_timeout": 180, **variables})


def evidence(run, finding):
    return " ".join(item["evidence"] for item in run.report["findings"] if item["id"] == f"static_pods.{finding}")


def assert_no_leak(run):
    # That folder holds the output, the reports and Ansible's temporary files.
    everything = all_text(run.report_dir.parent) + json.dumps(cluster.get("nodes,pods,events", "--all-namespaces"))
    assert "SSH: EXEC" in everything
    assert not leaks(everything, b"lab-marker")


@pytest.fixture(scope="module", autouse=True)
def files_at_start():
    cluster.kubectl("apply", "-f", SCENARIO / "files/objects.yaml")
    sample = (SCENARIO / "files/sample.yaml").read_text()
    twin = yaml.safe_load(sample)
    twin["spec"]["nodeName"] = NODE.node
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(twin))
    unseen = small_pod("unseen", "guarded", 1000001, envFrom=[{"configMapRef": {"name": "unseen"}}])
    put_manifest("unseen", json.dumps(unseen, indent=2))
    put_manifest("sample.yaml", sample.replace("\n", "\r\n"))
    cluster.ssh(
        NODE,
        f"printf 'featureGates:\\n  EnvFiles: true\\n  {GATE}: false\\n' >>{CONFIG}\n"
        f"sed -i 's/\"$/ --feature-gates={GATE}=false\"/' /etc/default/kubelet\n"
        "mkdir -p /root/.docker; cat >/root/.docker/config.json; systemctl restart kubelet",
        stdin='{"auths": {"other.example": {"username": "lab", "password": "lab-marker-other"}}}',
    )
    # The ordinary Pod gives the node the right to read the objects, so that the static one starts too.
    wait_until("both sample Pods", lambda: cluster.ssh(NODE, "pgrep -cxf 'sleep 1000000'") == "2\n", 240)
    wait_until("the ordinary Pod", lambda: cluster.is_ready(cluster.get("pod", "sample")), 120)
    return nodes.files(NODE)


def test_assess_knows_what_runs_and_what_needs_consent():
    run = assess()
    assert run.findings("blocker") == [("static_pods.pull_secret", NODE.node), ("static_pods.shell_wrapper", NODE.node)]
    assert re.findall(r"manifests/(\S+)", evidence(run, "will_restart")) == ["sample.yaml"]
    assert re.findall(r"manifests/(\S+)", evidence(run, "will_start")) == ["agent.yaml", "unseen"]
    assert "baseline" in evidence(run, "no_mirror")
    facts = json.loads((run.report_dir / "snapshot.json").read_text())["hosts"][NODE.host]
    assert facts["manifests"]["shells"] == {BUSYBOX_IMAGE: True}
    assert_no_leak(run)


def test_the_role_converts_every_pod_without_a_drain_or_a_leak():
    run = role().succeeds()
    assert run.report["nodes"][NODE.node] == {"static_pods": "done"}
    assert run.report["plan"]["drains"] == 0
    assert cluster.ssh(NODE, f"ls -A {MANIFESTS}").split() == ["agent.yaml", "sample.yaml", "unseen"]
    assert "# rotated monthly" in cluster.ssh(NODE, f"cat {MANIFESTS}/sample.yaml")
    assert "setting=kept" in environment_of(1000001)
    assert_no_leak(run)


def test_the_converted_pod_sees_the_files_of_the_ordinary_one():
    files = seen_by("sample")[0]
    print(*files, sep="\n")
    assert {"./bundle/tls/client.key regular file 740 0:2500", "can write to secret/deep/scratch"} <= set(files)
    assert seen_by(STATIC)[0] == files


def test_the_converted_pod_has_the_environment_of_the_ordinary_one():
    ordinary, converted = seen_by("sample")[1], seen_by(STATIC)[1]
    assert ordinary["TOKEN"] == "lab-marker-one it's $(PLAIN) $$ {{ 6 * 7 }}\r\nsecond line\n"
    assert ordinary["PLAIN"] == "y $(ANSWER) $$5 $(PLAIN) $ $(UNKNOWN)"
    # The wrapper's shell adds these two.
    assert {name: value for name, value in converted.items() if name not in ("PWD", "SHLVL")} == ordinary


def test_the_kubelet_runs_without_the_override_and_has_both_logins():
    gates = json.loads(cluster.kubectl("get", "--raw", f"/api/v1/nodes/{NODE.node}/proxy/configz"))["kubeletconfig"]["featureGates"]
    assert gates == {"EnvFiles": True}
    assert set(json.loads(cluster.ssh(NODE, "cat /var/lib/kubelet/config.json"))["auths"]) == {"lab.example", "other.example"}
    assert cluster.ssh(NODE, "stat -c %a /var/lib/kubelet/config.json /var/lib/refit-static-pods").split() == ["600", "700"]


def test_a_rotated_secret_reaches_the_pod_and_no_other_restarts():
    agent = cluster.get("pod", "--namespace=kube-system", f"agent-{NODE.node}")["metadata"]["uid"]
    rotate("lab-marker-two")
    assert evidence(assess(), "stale") == f"{MANIFESTS}/sample.yaml: Secret/default/sample has changed"
    run = role(waivers={}).succeeds()
    assert seen_by(STATIC)[1]["TOKEN"] == cluster.kubectl("exec", STATIC, "--", "cat", "/in/secret/token") == "lab-marker-two"
    assert cluster.get("pod", "--namespace=kube-system", f"agent-{NODE.node}")["metadata"]["uid"] == agent
    assert_no_leak(run)


def test_a_second_run_changes_nothing():
    assert re.findall(r"changed=(\d+) +unreachable", role().succeeds().output) == ["0"]


def test_a_pod_that_does_not_become_ready_gets_its_old_manifest_and_files_back():
    before = nodes.files(NODE)
    rotate("not what the probe wants")
    result = role(verify_timeout=60).fails().report["run"]["nodes"][NODE.node]
    assert (result["state"], STATIC in result["cause"]) == ("restored", True), result
    assert nodes.files(NODE) == before
    assert seen_by(STATIC)[1]["TOKEN"] == "lab-marker-two"


def test_a_rollback_brings_back_every_byte_and_the_override(files_at_start):
    Run("refit.k8s.rollback", "--limit", NODE.host, migrations="static_pods", verify_timeout=120).succeeds()
    assert nodes.files(NODE) == files_at_start
    assert not nodes.host_of(NODE).file("/var/lib/kubelet/config.json").exists
    assert f"{GATE}=false" in cluster.ssh(NODE, "pgrep -ax kubelet")


def test_the_kubelet_reads_the_env_file_that_the_init_container_copies(tmp_path):
    """This is the layout for 1.35. The lab's 1.34 has an alpha parser, which takes the file's quotes for part of the value."""
    pod = small_pod("filed", "default", 1000002, env=[{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "sample", "key": "key"}}}])
    pod["spec"]["securityContext"] = {"runAsNonRoot": True, "runAsUser": 1501}
    cluster.ssh(NODE, "cat >/root/filed.json", stdin=json.dumps(pod))
    options = {"path": "/root/filed.json", "kubelet_version": "1.35.0", "copy_image": BUSYBOX_IMAGE, "kubeconfig": "{{ refit_kubeconfig }}"}
    play = {"hosts": NODE.host, "gather_facts": False, "become": True, "tasks": [{"refit.k8s.static_pod": options}]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    Run(tmp_path / "play.yml").succeeds()
    cluster.ssh(NODE, f"mv /root/filed.json {MANIFESTS}")
    assert "KEY='lab-marker-key'" in wait_until("the Pod", lambda: environment_of(1000002), 120)
