"""Starts the scenario's cluster: the guests, the control plane, cluster DNS, the registry and the workloads."""

import functools
import json
import secrets
import shlex
from concurrent.futures import ThreadPoolExecutor

import yaml

from . import balancer, control_plane, el_image, fleet, image, process, qemu, registry
from .binaries import binary
from .cluster import call_web, get, is_ready, kubectl, power_on, ssh, ssh_until_done
from .layout import GATEWAY, SOURCE, Machine, state_dir
from .process import progress, run, wait_until
from .scenario import MACHINES

_BRIDGE = "lab0"


def create_network() -> None:
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "name", _BRIDGE, "type", "bridge")
    run("ip", "address", "add", f"{GATEWAY}/24", "dev", _BRIDGE)
    run("ip", "link", "set", _BRIDGE, "up")
    for machine in MACHINES:
        run("ip", "route", "add", machine.pod_range, "via", machine.address)


def up() -> None:
    progress("starting " + ", ".join(f"{machine.host} ({machine.kind})" for machine in MACHINES))
    for machine in MACHINES:
        _create(machine)
        power_on(machine)
    registry.start()
    if MACHINES[0].is_control_plane:
        _init(*MACHINES)
    else:
        _join_workers()
    control_plane.grant_refits_roles(state_dir())
    progress("starting cluster DNS and the workloads")
    _start_workloads()
    progress("the lab is up")


def down() -> None:
    process.stop(state_dir())


def _create(machine: Machine) -> None:
    create = fleet.create if machine.kind == "fleet" else qemu.create
    folder = el_image.FOLDER if machine.kind == "el" else image.FOLDER
    process.define(state_dir(), machine.host, *create(machine, folder / "disk.raw"))
    run("ip", "link", "set", machine.host, "master", _BRIDGE, "up")


def _prepare(machine: Machine) -> None:
    bridge = {"type": "bridge", "isDefaultGateway": True, "hairpinMode": True, "ipam": {"type": "host-local", "subnet": machine.pod_range}}
    script = [
        f"echo 127.0.1.1 {machine.node} >>/etc/hosts; echo {machine.node} >/etc/hostname; hostname {machine.node}",
        _writing("/etc/cni/net.d/10-lab.conflist", json.dumps({"cniVersion": "0.4.0", "name": "lab", "plugins": [bridge]})),
        _writing(registry.TRUSTED_ON_NODES, registry.certificate()),
    ]
    if machine.kind == "fleet":
        # The image's menu names the QEMU guest's disk, so a rollback would generate another.
        script.append("update-grub")
    ssh_until_done(machine, "\n".join(script))


def _writing(path: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} | install -D -m 644 /dev/stdin {path}"


def _init(first: Machine, *others: Machine) -> None:
    """Runs the control plane in the guests, as static Pods."""
    if others:
        balancer.start()
    _prepare(first)
    config = _writing("/root/kubeadm.yaml", control_plane.kubeadm_config_for_guest(first, balancer.ENDPOINT if others else None))
    ssh_until_done(first, f"{config}\nkubeadm init --config /root/kubeadm.yaml --skip-phases preflight,addon/coredns")
    (state_dir() / "super-admin.conf").write_text(ssh_until_done(first, "cat /etc/kubernetes/super-admin.conf"))
    _await_node(first)
    for machine in others:
        key = f"--certificate-key={secrets.token_hex(32)}"
        ssh_until_done(first, f"kubeadm init phase upload-certs --upload-certs {key}")
        join = ssh_until_done(first, f"kubeadm token create --print-join-command {key}").strip()
        _prepare(machine)
        ssh_until_done(machine, f"{join} --apiserver-advertise-address={machine.address} --skip-phases preflight")
        _await_node(machine)


def _join_workers() -> None:
    control_plane.start(state_dir(), GATEWAY)
    join = run(binary("kubeadm"), "token", "create", "--print-join-command", "--kubeconfig", state_dir() / "super-admin.conf").strip()

    def join_one(machine: Machine) -> None:
        _prepare(machine)
        ssh_until_done(machine, f"{join} --skip-phases preflight")
        _await_node(machine)

    with ThreadPoolExecutor(len(MACHINES)) as pool:
        list(pool.map(join_one, MACHINES))


def _await_node(machine: Machine) -> None:
    wait_until(f"{machine.node} to be Ready", lambda: is_ready(get("node", machine.node)))
    if machine.zone:
        kubectl("label", "node", machine.node, f"topology.kubernetes.io/zone={machine.zone}")
    progress(f"{machine.node} is Ready")


def _start_workloads() -> None:
    # An API server in a guest takes too long to make its OpenAPI document.
    kubectl("create", "--validate=false", "-f", SOURCE / "agent.yaml", "-f", SOURCE / "dns.yaml")
    workers = [machine for machine in MACHINES if not machine.is_control_plane]
    if workers:
        web = yaml.safe_load((SOURCE / "web.yaml").read_text())
        web["items"][0]["spec"]["replicas"] = len(workers)
        kubectl("create", "-f", "-", stdin=json.dumps(web))
    for deployment in get("deployments", "--all-namespaces")["items"]:
        name, namespace = deployment["metadata"]["name"], deployment["metadata"]["namespace"]
        kubectl("rollout", "status", "deployment", name, "--namespace", namespace, "--timeout=600s")
    wait_until("every Pod", lambda: all(is_ready(pod) for pod in get("pods", "--all-namespaces")["items"]))
    dns = get("service", "kube-dns", "--namespace=kube-system")["spec"]["clusterIP"]
    for machine in MACHINES:
        lookup = f"busybox nslookup -type=a kubernetes.default.svc.cluster.local {dns}"
        wait_until(f"cluster DNS through {machine.node}", functools.partial(ssh, machine, lookup))
    for machine in workers:
        wait_until(f"the NodePort of {machine.node}", functools.partial(call_web, machine))
