"""Turns the lab's joined nodes into those of other installers."""

from concurrent.futures import ThreadPoolExecutor

from lab import cluster, releases
from lab.binaries import binary
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes

ORIGINAL = {**nodes.ORIGINAL, "containerd": releases.version_of(releases.tarball_1_7())}


def apply(script):
    """Runs the script on each node, and reboots that. Returns when the web Service answers through all."""

    def lay_out(machine):
        cluster.copy_to(machine, releases.tarball_1_7(), "/root/containerd.tar.gz")
        cluster.ssh(
            machine, "systemctl stop kubelet; sh -s; pkill -KILL -f '[c]ontainerd-shim|[s]leep 2147|[k]ube-proxy -' || true", stdin=script
        )
        boot_id = cluster.get("node", machine.node)["status"]["nodeInfo"]["bootID"]
        cluster.ssh(machine, "systemd-run --on-active=1 reboot")
        wait_until("its kubelet", lambda: cluster.get("node", machine.node)["status"]["nodeInfo"]["bootID"] != boot_id, 300)
        wait_until("the new layout", lambda: observe(machine) == ORIGINAL and nodes.is_in_service(machine), 300)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lay_out, MACHINES))
    wait_until("every Pod", lambda: all(map(cluster.is_ready, cluster.get("pods", "--all-namespaces")["items"])), 300)
    wait_until("the Service", lambda: all(map(cluster.call_web, MACHINES)), 300)


def add_etcd(machine, name, port, arguments=""):
    """Starts a member of one as a unit. It stands beside the lab's own, which the API server uses."""
    cluster.copy_to(machine, binary("etcd"), f"/opt/{name}/etcd")
    client, peer = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port + 1}"
    settings = {
        "name": f"held-by-{name}-{port}",
        "data-dir": f"/var/lib/{name}",
        "listen-client-urls": client,
        "advertise-client-urls": client,
        "listen-peer-urls": peer,
    }
    variables = "".join(f"ETCD_{key.upper().replace('-', '_')}={value}\n" for key, value in settings.items())
    files = {
        f"/etc/{name}.env": "" if arguments else variables,
        f"/etc/{name}.yml": "".join(f"{key}: {value}\n" for key, value in settings.items()),
        f"/etc/systemd/system/{name}.service": (
            f"[Service]\nType=notify\nEnvironmentFile=/etc/{name}.env\nExecStart=/opt/{name}/etcd {arguments}\n[Install]\nWantedBy=multi-user.target\n"
        ),
    }
    for path, text in files.items():
        cluster.ssh(machine, f"cat >{path}", stdin=text)
    cluster.ssh(machine, f"chmod 755 /opt/{name}/etcd; systemctl enable --now {name}")


def snapshot_holds(machine, run):
    """Returns the names of the members in the run's etcd snapshot."""
    return cluster.ssh(machine, f"grep -aoE 'held-by-[a-z-]+[0-9]{{4,5}}' {run.report['run']['etcd_snapshot']['path']} | sort -u").split()
