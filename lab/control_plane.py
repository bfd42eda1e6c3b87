"""A real control plane as plain processes. On loopback it needs no root."""

import contextlib
import json
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from . import process
from .binaries import binary
from .layout import ETCD_TAG, GATEWAY, POD_RANGE, SERVICE_RANGE, SOURCE, Machine
from .scenario import KUBERNETES_VERSION

_OWN_NODE = "control-plane"


def kubectl(folder: Path, *arguments: str | Path, stdin: str = "") -> str:
    return process.run(
        binary("kubectl"), "--kubeconfig", folder / "super-admin.conf", "--cache-dir", folder / "kubectl", *arguments, stdin=stdin
    )


def get(folder: Path, *arguments: str) -> Any:
    return json.loads(kubectl(folder, "get", "-o", "json", *arguments))


def start(folder: Path, address: str, etcd_program: Path | None = None) -> str:
    """Leaves a cluster with kubeadm's objects and a kube-proxy DaemonSet in IPVS mode. Returns the API's host and port."""
    api_port, etcd_port, peer_port = free_ports(3)
    config = folder / "kubeadm.yaml"
    config.write_text(yaml.safe_dump_all(_kubeadm_config(folder, address, api_port)))

    def kubeadm(*phase: str | Path) -> None:
        process.run(binary("kubeadm"), "init", "phase", *phase, "--config", config)

    kubeadm("certs", "all")
    kubeadm("kubeconfig", "super-admin", "--kubeconfig-dir", folder)
    kubeconfig = f"--kubeconfig={folder}/super-admin.conf"
    pki = folder / "pki"
    etcd, peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{peer_port}"
    process.start(
        folder, "etcd", etcd_program or binary("etcd"), f"--data-dir={folder}/etcd",
        f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}",
        f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}", "--unsafe-no-fsync",
    )  # fmt: skip
    process.define(
        folder, "kube-apiserver", binary("kube-apiserver"), f"--etcd-servers={etcd}", f"--bind-address={address}",
        f"--advertise-address={GATEWAY}", f"--secure-port={api_port}", f"--service-cluster-ip-range={SERVICE_RANGE}",
        "--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--enable-bootstrap-token-auth", "--allow-privileged",
        f"--client-ca-file={pki}/ca.crt", f"--tls-cert-file={pki}/apiserver.crt", f"--tls-private-key-file={pki}/apiserver.key",
        f"--kubelet-client-certificate={pki}/apiserver-kubelet-client.crt", f"--kubelet-client-key={pki}/apiserver-kubelet-client.key",
        "--kubelet-preferred-address-types=InternalIP", "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={pki}/sa.pub", f"--service-account-signing-key-file={pki}/sa.key",
    )  # fmt: skip
    start_api_server(folder)
    process.start(
        folder, "kube-controller-manager", binary("kube-controller-manager"), kubeconfig, "--secure-port=0", "--leader-elect=false",
        "--controllers=*,bootstrapsigner,tokencleaner", f"--root-ca-file={pki}/ca.crt", f"--service-account-private-key-file={pki}/sa.key",
        f"--cluster-signing-cert-file={pki}/ca.crt", f"--cluster-signing-key-file={pki}/ca.key", f"--flex-volume-plugin-dir={folder}/flex",
        # Without real kubelets, nothing renews a Node's Lease.
        *(["--node-monitor-grace-period=24h", "--node-startup-grace-period=24h"] if address != GATEWAY else []),
    )  # fmt: skip
    process.start(folder, "kube-scheduler", binary("kube-scheduler"), kubeconfig, "--secure-port=0", "--leader-elect=false")
    # Before 1.34, uploading the config also annotates the Node that kubeadm runs on.
    own_node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": _OWN_NODE, "labels": {"kubernetes.io/hostname": _OWN_NODE}}}
    kubectl(folder, "create", "--validate=false", "--filename=-", stdin=json.dumps(own_node))
    kubeadm("upload-config", "all", kubeconfig)
    kubectl(folder, "delete", "node", _OWN_NODE)
    kubeadm("bootstrap-token", kubeconfig)
    kubeadm("addon", "kube-proxy", kubeconfig)
    kubectl(
        folder,
        "create",
        "clusterrolebinding",
        "kubelet-api",
        "--clusterrole=system:kubelet-api-admin",
        "--user=kube-apiserver-kubelet-client",
    )
    process.wait_until("the controller manager", lambda: get(folder, "serviceaccount", "default"), 180)
    return f"{address}:{api_port}"


def grant_refits_roles(folder: Path) -> None:
    """Leaves assess.conf and migrate.conf, the kubeconfigs of the shipped service accounts."""
    kubectl(folder, "apply", "--validate=false", "--server-side", "--force-conflicts", "--filename", SOURCE.parent / "rbac")
    config = yaml.safe_load((folder / "super-admin.conf").read_text())
    for role in ("assess", "migrate"):
        token = kubectl(folder, "create", "token", f"refit-{role}", "--namespace=kube-system", "--duration=24h").strip()
        config["users"][0]["user"] = {"token": token}
        (folder / f"{role}.conf").write_text(yaml.safe_dump(config))


@contextlib.contextmanager
def asking_kubelets(folder: Path) -> Iterator[None]:
    """Gives assess.conf the optional role during the block."""
    role = SOURCE.parent / "rbac/optional"

    def is_allowed() -> bool:
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
        spec = {"resourceAttributes": {"verb": "get", "resource": "nodes", "subresource": "proxy"}}
        command = ["create", "--validate=false", "--filename=-", "--output=json", "--as=system:serviceaccount:kube-system:refit-assess"]
        return bool(json.loads(kubectl(folder, *command, stdin=json.dumps({**review, "spec": spec})))["status"]["allowed"])

    kubectl(folder, "create", "--validate=false", "--filename", role)
    try:
        process.wait_until("the optional role to hold", is_allowed, 60)
        yield
    finally:
        kubectl(folder, "delete", "--filename", role)
        process.wait_until("the optional role to end", lambda: not is_allowed(), 60)


def start_api_server(folder: Path) -> None:
    process.launch(folder, "kube-apiserver")
    process.wait_until("the API server", lambda: kubectl(folder, "get", "--raw=/readyz"), 180)


def stop_api_server(folder: Path) -> None:
    process.stop(folder, "kube-apiserver")


def kubeadm_config_for_guest(machine: Machine, shared_endpoint: str | None) -> str:
    init, cluster, *components = _kubeadm_config(Path("/etc/kubernetes"), machine.address, 6443)
    init["localAPIEndpoint"]["advertiseAddress"] = machine.address
    init["nodeRegistration"] = {"name": machine.node}
    init["timeouts"] = {"controlPlaneComponentHealthCheck": "10m", "kubernetesAPICall": "5m"}
    cluster["etcd"] = {"local": {"imageTag": ETCD_TAG}}
    # A guest's CPU is too slow for the usual times of an election.
    election = {"leader-elect": "false"}
    if shared_endpoint:
        cluster["controlPlaneEndpoint"] = shared_endpoint
        cluster["etcd"]["local"]["extraArgs"] = _arguments({"heartbeat-interval": "500", "election-timeout": "5000"})
        election = {"leader-elect-lease-duration": "45s", "leader-elect-renew-deadline": "35s", "leader-elect-retry-period": "5s"}
    cluster["controllerManager"] = cluster["scheduler"] = {"extraArgs": _arguments(election)}
    return "\n---\n".join(json.dumps(document) for document in (init, cluster, *components))


def _arguments(values: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in values.items()]


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _index in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def _kubeadm_config(folder: Path, address: str, port: int) -> list[dict[str, Any]]:
    return [
        {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": GATEWAY, "bindPort": port},
            "nodeRegistration": {"name": _OWN_NODE, "criSocket": f"unix://{folder}/no-runtime.sock"},
        },
        {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{KUBERNETES_VERSION}",
            "controlPlaneEndpoint": f"{address}:{port}",
            "certificatesDir": str(folder / "pki"),
            "encryptionAlgorithm": "ECDSA-P256",
            "networking": {"podSubnet": POD_RANGE, "serviceSubnet": SERVICE_RANGE},
        },
        {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs",
            "localStorageCapacityIsolation": False,
            "resolvConf": "/etc/resolv.conf",
            "authentication": {"x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"}},
        },
        {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration", "mode": "ipvs"},
    ]
