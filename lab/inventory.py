"""The files with which ssh and Ansible reach the guests."""

import yaml

from . import el_image, image, releases
from .layout import state_dir
from .scenario import MACHINES

WAIVERS = {"containerd.unsupported_upgrade": "Debian has no other 2.x release to test with"}


def write() -> None:
    folder = state_dir()
    (folder / "ssh_config").write_text(
        "".join(f"Host {machine.host}\n  HostName {machine.address}\n" for machine in MACHINES)
        + f'Host *\n  User lab\n  IdentityFile "{image.FOLDER}/ssh-key"\n  IdentitiesOnly yes\n  BatchMode yes\n  LogLevel ERROR\n'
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
        "refit_waivers": WAIVERS,
    }
    hosts: dict[str, object] = {
        machine.host: {"ansible_python_interpreter": el_image.PYTHON} if machine.kind == "el" else {} for machine in MACHINES
    }
    (folder / "inventory.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts, "vars": variables}}))
