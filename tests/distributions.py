"""Nodes whose files are laid out as each distribution's and each runtime's source does it."""

import json
import shutil

from tests.images import Image
from tests.snapshots import of_two_nodes, put

TOKEN = "K10c0ffee::server:hunter2"
SNAP = "/var/snap/microk8s/current"
_HEAD = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
_GENERATED = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = {}
"""
RELEASES = {"k3s": "v1.34.3+k3s1", "rke2": "v1.34.3+rke2r1", "k0s": "v1.34.3+k0s"}


def service(image, name, command, more="", folder="/etc/systemd/system", is_enabled=True):
    image.write(f"{folder}/{name}.service", f"[Service]\n{more}ExecStart={command}\n")
    if is_enabled:
        link = image / f"/etc/systemd/system/multi-user.target.wants/{name}.service"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(f"{folder}/{name}.service")


def _without_a_kubelet(root, manifests):
    """The lab's system and its static Pod."""
    image = Image.of_lab_node(root)
    image.write(f"{manifests}/agent.yaml", (image / "/etc/kubernetes/manifests/agent.yaml").read_bytes())
    for folder in ("/etc/kubernetes", "/etc/containerd", "/var/lib/kubelet", "/lib/systemd", "/etc/systemd/system"):
        shutil.rmtree(image / folder)
    (image / "/etc/default/kubelet").unlink()
    return image


def rancher(root, name, role="agent", arguments=(), data=None):
    data = data or f"/var/lib/rancher/{name}"
    image = _without_a_kubelet(root, f"{data}/agent/pod-manifests")
    if name == "k3s":
        unit, words = "k3s" if role == "server" else "k3s-agent", [role, *(f"'{word}'" for word in arguments)]
        command = "/usr/local/bin/k3s \\\n" + "".join(f"\t{word} \\\n" for word in words)
        service(image, unit, command, f"EnvironmentFile=-/etc/systemd/system/{unit}.service.env\n")
        image.write(f"/etc/systemd/system/{unit}.service.env", f"K3S_TOKEN='{TOKEN}'\n")
    else:
        for other in ("server", "agent"):
            service(
                image, f"rke2-{other}", f"/usr/local/bin/rke2 {other}", folder="/usr/local/lib/systemd/system", is_enabled=other == role
            )
        metadata = {"name": "kube-proxy", "namespace": "kube-system", "labels": {"component": "kube-proxy", "tier": "control-plane"}}
        spec = {"containers": [{"name": "kube-proxy", "image": "rancher/hardened-kubernetes:v1.34.3", "args": ["--proxy-mode=ipvs"]}]}
        image.write(
            f"{data}/agent/pod-manifests/kube-proxy.yaml",
            json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
        )
    image.write(f"/etc/rancher/{name}/config.yaml", f"token: {TOKEN}\nkube-proxy-arg:\n- proxy-mode=ipvs\n- ipvs-udp-timeout=10m\n")
    image.write(
        f"{data}/agent/etc/kubelet.conf.d/00-{name}-defaults.conf",
        f"{_HEAD}cgroupDriver: systemd\ncontainerRuntimeEndpoint: unix:///run/k3s/containerd/containerd.sock\n"
        f"failSwapOn: false\nstaticPodPath: {data}/agent/pod-manifests\n",
    )
    image.write(f"{data}/agent/etc/containerd/config.toml", _GENERATED.format("true"))
    return image


def k0s(root, role="worker"):
    image = _without_a_kubelet(root, "/etc/k0s/manifests")
    extra = r"--kubelet-extra-args=--pod-manifest-path=/etc/k0s/manifests\x20--max-pods=200"
    service(image, f"k0s{role}", f"/usr/local/bin/k0s {role} {extra} --token-file=/etc/k0s/token")
    settings = (
        "containerRuntimeEndpoint: unix:///run/k0s/containerd.sock\nfailSwapOn: false\nstaticPodURL: http://127.0.0.1:39017/manifests\n"
    )
    image.write("/run/k0s/kubelet/config.yaml", _HEAD + settings)
    image.write("/etc/k0s/containerd.toml", '# k0s_managed=true\nversion = 2\nimports = ["/run/k0s/containerd-cri.toml"]\n')
    image.write("/run/k0s/containerd-cri.toml", _GENERATED.format("false"))
    return image


def microk8s(root, role="worker"):
    image = _without_a_kubelet(root, "/var/snap/microk8s/common/etc/manifests")
    for daemon in ("kubelite", "containerd"):
        service(image, f"snap.microk8s.daemon-{daemon}", f"/usr/bin/snap run microk8s.daemon-{daemon}")
    image.write(
        f"{SNAP}/args/kubelet",
        "--kubeconfig=${SNAP_DATA}/credentials/kubelet.config\n--root-dir=${SNAP_COMMON}/var/lib/kubelet\n--fail-swap-on=false\n"
        '--eviction-hard="memory.available<100Mi"\n--container-runtime-endpoint=${SNAP_COMMON}/run/containerd.sock\n'
        "--pod-manifest-path=${SNAP_COMMON}/etc/manifests\n",
    )
    image.write(f"{SNAP}/args/kube-proxy", "--kubeconfig=${SNAP_DATA}/credentials/proxy.config\n--proxy-mode=ipvs\n")
    image.write(f"{SNAP}/args/containerd.toml", _GENERATED.format("false"))
    if role == "worker":
        image.write(f"{SNAP}/var/lock/clustered.lock", "")
    return image


def _with_runtime(root, socket):
    image = Image.of_lab_node(root)
    image.write("/var/lib/kubelet/kubeadm-flags.env", f'KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix://{socket}"\n')
    image.write("/etc/containerd/config.toml", 'disabled_plugins = ["cri"]\n')
    return image


def crio(root):
    image = _with_runtime(root, "/var/run/crio/crio.sock")
    command = "/usr/bin/crio \\\n  $CRIO_CONFIG_OPTIONS \\\n  $CRIO_RUNTIME_OPTIONS"
    service(image, "crio", command, "EnvironmentFile=-/etc/sysconfig/crio\n", "/usr/lib/systemd/system")
    image.write("/etc/crio/crio.conf", '[crio.runtime]\n# cgroup_manager = "systemd"\n')
    image.write("/etc/crio/crio.conf.d/02-site", '[crio.runtime]\nconmon_cgroup = "pod"\ncgroup_manager = "cgroupfs"  # as the kubelet\n')
    return image


def docker(root):
    image = _with_runtime(root, "/var/run/cri-dockerd.sock")
    service(image, "docker", "/usr/bin/dockerd -H fd:// $DOCKER_OPTS", "EnvironmentFile=-/etc/default/docker\n", "/usr/lib/systemd/system")
    service(image, "cri-docker", "/usr/bin/cri-dockerd --container-runtime-endpoint fd://")
    image.write("/etc/docker/daemon.json", '{\n    "proxies": {"https-proxy": "http://me:hunter2@proxy.example"}\n}\n')
    return image


LAYOUTS = {
    "k3s": lambda root, **more: rancher(root, "k3s", **more),
    "rke2": lambda root, **more: rancher(root, "rke2", **more),
    "k0s": k0s,
    "microk8s": microk8s,
    "cri-o": crio,
    "docker": docker,
}


def snapshot_of(image, changes=None):
    """Of that node alone. What only a live node or the API can say follows its files."""
    snapshot = of_two_nodes(image)
    del snapshot["hosts"]["host-b"], snapshot["cluster"]["nodes"]["b"]
    facts = snapshot["hosts"]["host-a"]
    runtime, running = facts["runtime"]["name"], {**facts["containerd"]["running"], "cgroup_driver": facts["kubelet"]["cgroup_driver"]}
    facts["containerd"]["running"], facts["runtime"]["running"] = running if runtime == "containerd" else None, running
    if facts["proxy"]["own_installation"]:
        snapshot["cluster"]["kube_proxy"] = None
    node = {"node.runtime": f"{runtime}://1.7.24", "node.kubelet": RELEASES.get(facts["distribution"]["name"], "v1.34.3")}
    return put(snapshot, {**node, **(changes or {})})
