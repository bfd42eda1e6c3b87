"""The running lab: a bridge, the control plane, two guests and their workloads."""

import json
import shlex
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import yaml

from . import control_plane, image, process, releases
from .binaries import binary
from .layout import GATEWAY, MACHINES, SOURCE, WEB_NODE_PORT, state_dir
from .process import progress, run, wait_until


def kubectl(*arguments, stdin=""):
    return control_plane.kubectl(state_dir(), *arguments, stdin=stdin)


def get(*arguments):
    return control_plane.get(state_dir(), *arguments)


def ssh(machine, script, stdin=""):
    """Runs a shell script as root on a guest."""
    return run("ssh", "-F", state_dir() / "ssh_config", machine.host, "sudo", "sh", "-ec", shlex.quote(script), stdin=stdin)


def copy_to(machine, source, destination):
    with open(source, "rb") as content:
        command = ["ssh", "-F", state_dir() / "ssh_config", machine.host, "sudo", "install", "-D", "-m", "644", "/dev/stdin", destination]
        subprocess.run(command, stdin=content, check=True)


def console(machine):
    return (state_dir() / f"{machine.host}-console.log").read_text(errors="replace")


def answers(machine):
    try:
        return ssh(machine, "echo up") == "up\n"
    except process.LabError:
        return False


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
        power_on(machine)
    control_plane.start(folder, GATEWAY)
    control_plane.grant_refits_roles(folder)
    join_command = run(binary("kubeadm"), "token", "create", "--print-join-command", "--kubeconfig", folder / "super-admin.conf").strip()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda machine: _join(machine, join_command), MACHINES))
    progress("starting the web Service")
    kubectl("apply", "-f", SOURCE / "agent.yaml", "-f", SOURCE / "web.yaml")
    wait_until("two web Pods", lambda: get("deployment", "web")["status"].get("readyReplicas") == 2)
    for machine in MACHINES:
        wait_until(f"the NodePort of {machine.node}", lambda machine=machine: call_web(machine))
    progress("the lab is up")


def up_with_kubeadm():
    """Another shape of cluster: one guest that runs the control plane as static Pods."""
    machine = MACHINES[0]
    progress("starting one guest, and kubeadm init in it")
    power_on(machine, cpus=2)
    _prepare(machine)
    config = control_plane.kubeadm_config_for_guest(machine)
    ssh(machine, "cat >/root/kubeadm.yaml; kubeadm init --config /root/kubeadm.yaml --skip-phases preflight,addon/coredns", stdin=config)
    (state_dir() / "super-admin.conf").write_text(ssh(machine, "cat /etc/kubernetes/super-admin.conf"))
    # An emulated API server takes too long to make its OpenAPI document.
    kubectl("create", "--validate=false", "-f", SOURCE / "agent.yaml")
    control_plane.grant_refits_roles(state_dir())
    wait_until("kube-proxy", lambda: ssh(machine, "ipvsadm -Ln | grep Masq"))
    wait_until("the control plane", lambda: [is_ready(pod) for pod in get("pods", "--all-namespaces")["items"]] == [True] * 5)
    progress("the lab is up")


def down():
    process.stop(state_dir())


def power_off(machine):
    process.stop(state_dir(), machine.host)


def power_on(machine, cpus=1):
    folder = state_dir()
    disk = folder / f"{machine.host}.qcow2"
    if not disk.exists():
        run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", image.folder() / "disk.raw", disk)
    process.start(
        folder, machine.host, *image.qemu(disk, "qcow2", cpus), "-serial", f"file:{folder}/{machine.host}-console.log",
        "-netdev", f"tap,id=net,ifname={machine.host},script=no,downscript=no", "-device", f"virtio-net-pci,netdev=net,mac={machine.mac},romfile=",
    )  # fmt: skip


def _prepare(machine):
    wait_until(f"SSH on {machine.host}", lambda: answers(machine))
    network = {
        "cniVersion": "0.4.0",
        "name": "lab",
        "plugins": [
            {"type": "bridge", "isDefaultGateway": True, "hairpinMode": True, "ipam": {"type": "host-local", "subnet": machine.pod_range}}
        ],
    }
    ssh(
        machine,
        f"echo 127.0.1.1 {machine.node} >>/etc/hosts; echo {machine.node} >/etc/hostname; hostname {machine.node}\n"
        "mkdir -p /etc/cni/net.d; cat >/etc/cni/net.d/10-lab.conflist",
        stdin=json.dumps(network),
    )


def _join(machine, join_command):
    _prepare(machine)
    ssh(machine, f"{join_command} --skip-phases preflight")
    wait_until(f"{machine.node} to be Ready", lambda: is_ready(get("node", machine.node)))
    progress(f"{machine.node} has joined")


def write_inventory():
    folder = state_dir()
    (folder / "ssh_config").write_text(
        "".join(f"Host {machine.host}\n  HostName {machine.address}\n" for machine in MACHINES)
        + f'Host *\n  User lab\n  IdentityFile "{image.folder()}/ssh-key"\n  IdentitiesOnly yes\n  BatchMode yes\n  LogLevel ERROR\n'
        "  StrictHostKeyChecking no\n  UserKnownHostsFile /dev/null\n  ConnectTimeout 20\n  ServerAliveInterval 10\n  ServerAliveCountMax 6\n"
        # The default key exchange is slow on an emulated CPU.
        "  KexAlgorithms curve25519-sha256\n"
    )
    variables = {
        "ansible_ssh_common_args": f"-F {folder}/ssh_config",
        # Ansible's default, less the compression.
        "ansible_ssh_args": "-o ControlMaster=auto -o ControlPersist=60s",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_pipelining": True,
        "ansible_ssh_timeout": 30,
        "refit_kubeconfig": str(folder / "migrate.conf"),
        "refit_report_dir": str(folder / "report"),
        "refit_soak_time": 5,
        "refit_artifact_dir": str(releases.tarball_2().parent),
        "refit_containerd_version": releases.version_of(releases.tarball_2()),
        "refit_waivers": {"containerd.unsupported_upgrade": "Debian has no other 2.x release to test with"},
    }
    hosts = {machine.host: {} for machine in MACHINES}
    (folder / "inventory.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts, "vars": variables}}))
