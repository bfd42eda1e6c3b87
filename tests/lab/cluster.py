"""The running lab: a bridge, the control plane, two guests and their workloads."""

import json
import shlex
import shutil
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import yaml

from . import control_plane, image, process
from .binaries import binary
from .layout import GATEWAY, MACHINES, SOURCE, WEB_NODE_PORT, state_dir
from .process import progress, run, wait_until

_SSH_OPTIONS = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=ERROR", "-oIdentitiesOnly=yes", "-oBatchMode=yes"]


def kubectl(*arguments, stdin=""):
    return control_plane.kubectl(state_dir(), *arguments, stdin=stdin)


def get(*arguments):
    return control_plane.get(state_dir(), *arguments)


def ssh(machine, script, stdin=""):
    """Runs a shell script as root on a guest."""
    key = image.folder() / "ssh-key"
    return run("ssh", *_SSH_OPTIONS, "-oConnectTimeout=10", "-i", key, f"lab@{machine.address}", "sudo", "sh", "-ec", shlex.quote(script), stdin=stdin)


def call_web(machine, timeout=10):
    """Returns the name of the Pod that answers on a guest's NodePort."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{machine.address}:{WEB_NODE_PORT}/", timeout=timeout) as answer:
        return answer.read().decode().strip()


def is_ready(item):
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in item["status"].get("conditions", []))


def create_network():
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "name", "lab0", "type", "bridge")
    run("ip", "address", "add", f"{GATEWAY}/24", "dev", "lab0")
    run("ip", "link", "set", "lab0", "up")
    for machine in MACHINES:
        run("ip", "tuntap", "add", "dev", machine.host, "mode", "tap")
        run("ip", "link", "set", machine.host, "master", "lab0", "up")


def up():
    folder = state_dir()
    progress("starting the guests and the control plane")
    for machine in MACHINES:
        run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", image.folder() / "disk.raw", folder / f"{machine.host}.qcow2")
        power_on(machine)
    control_plane.start(folder, GATEWAY)
    join_command = run(binary("kubeadm"), "token", "create", "--print-join-command", "--kubeconfig", folder / "super-admin.conf").strip()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda machine: _join(machine, join_command), MACHINES))
    progress("starting the web Service")
    kubectl("apply", "-f", SOURCE / "workloads.yaml")
    wait_until("two web Pods", lambda: get("deployment", "web")["status"].get("readyReplicas") == 2)
    for machine in MACHINES:
        wait_until(f"the NodePort of {machine.node}", lambda machine=machine: call_web(machine))
    _write_inventory(folder)
    progress("the lab is up")


def down():
    folder = state_dir()
    process.stop(folder)
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def power_on(machine):
    folder = state_dir()
    process.start(
        folder, machine.host, *image.qemu(folder / f"{machine.host}.qcow2", "qcow2"), "-serial", f"file:{folder}/{machine.host}-console.log",
        "-netdev", f"tap,id=net,ifname={machine.host},script=no,downscript=no", "-device", f"virtio-net-pci,netdev=net,mac={machine.mac},romfile=",
    )  # fmt: skip


def _join(machine, join_command):
    wait_until(f"SSH on {machine.host}", lambda: ssh(machine, "echo up"))
    network = {
        "cniVersion": "0.4.0",
        "name": "lab",
        "plugins": [{"type": "bridge", "isDefaultGateway": True, "hairpinMode": True, "ipam": {"type": "host-local", "subnet": machine.pod_range}}],
    }
    ssh(
        machine,
        f"echo 127.0.1.1 {machine.node} >>/etc/hosts; echo {machine.node} >/etc/hostname; hostname {machine.node}\n"
        f"mkdir -p /etc/cni/net.d; cat >/etc/cni/net.d/10-lab.conflist\n{join_command} --skip-phases preflight",
        stdin=json.dumps(network),
    )
    wait_until(f"{machine.node} to be Ready", lambda: is_ready(get("node", machine.node)))
    progress(f"{machine.node} has joined")


def _write_inventory(folder):
    variables = {
        "ansible_user": "lab",
        "ansible_ssh_private_key_file": str(image.folder() / "ssh-key"),
        "ansible_ssh_common_args": " ".join(_SSH_OPTIONS),
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_pipelining": True,
        "ansible_ssh_timeout": 30,
        "refit_kubeconfig": str(folder / "super-admin.conf"),
        "refit_artifact_dir": str(image.folder() / "artifacts"),
        "refit_containerd_version": image.containerd_version(),
        "refit_waivers": {"containerd.unsupported_upgrade": "Debian has no other 2.x release to test with"},
    }
    hosts = {machine.host: {"ansible_host": machine.address} for machine in MACHINES}
    (folder / "inventory.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts, "vars": variables}}))
