"""Where the API's credentials come from."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

import yaml

from ...module_utils.errors import RefitError
from ...module_utils.texts import decode
from ..formats import yaml_reader

ADMIN_CONF = "/etc/kubernetes/admin.conf"
CONTROL_PLANE_GROUP = "kube_control_plane"
_DEFAULT = "~/.kube/config"


def kubeconfig_path(kubeconfig: str | None, environment: Mapping[str, str]) -> str:
    return kubeconfig or environment.get("K8S_AUTH_KUBECONFIG") or environment.get("KUBECONFIG") or _DEFAULT


def files(path: str) -> list[str]:
    """Returns those that exist, of a list as in KUBECONFIG."""
    return list(filter(os.path.isfile, map(os.path.expanduser, path.split(os.pathsep))))


def are_absent(kubeconfig: str | None, context: str | None, environment: Mapping[str, str]) -> bool:
    """Credentials that are named and missing are an error, and no reason to take an administrator's."""
    is_named = context or environment.get("K8S_AUTH_HOST") or kubeconfig_path(kubeconfig, environment) != _DEFAULT
    return not is_named and not files(_DEFAULT)


def for_the_controller(admin_conf: bytes, host_address: str) -> str:
    """Kubespray's admin.conf names the loopback address, which from the controller is the host's own."""
    try:
        config = yaml_reader.load(ADMIN_CONF, decode(admin_conf))
        for cluster in (entry["cluster"] for entry in config["clusters"]):
            server = urlsplit(cluster["server"])
            if server.hostname in ("127.0.0.1", "::1", "localhost"):
                address = f"[{host_address}]" if ":" in host_address else host_address
                cluster.update({"server": f"https://{address}:{server.port or 443}", "tls-server-name": "kubernetes"})
        # A node must not choose a program for the controller to run, or a file for it to read.
        config["users"] = [
            {"name": entry["name"], "user": {key: entry["user"][key] for key in ("client-certificate-data", "client-key-data")}}
            for entry in config["users"]
        ]
    except (yaml.YAMLError, KeyError, TypeError, ValueError):
        raise RefitError(
            f"{ADMIN_CONF} is not a kubeconfig with a client certificate, as kubeadm writes it. Set refit_kubeconfig"
        ) from None
    return yaml.safe_dump(config)
