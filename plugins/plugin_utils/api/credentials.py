"""Finds a kubeconfig and reads it as kubectl does. The official client takes the last file's context, and hides a plugin's failure."""

import base64
import fcntl
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from ...module_utils.errors import RefitError
from ...module_utils.texts import decode, readable
from ..formats import yaml_reader
from ..formats.yaml_text import Document
from ..model.libraries import require
from ..model.nested import Json, dig
from . import oidc
from .errors import BadCredentials

ADMIN_CONF = "/etc/kubernetes/admin.conf"
CONTROL_PLANE_GROUP = "kube_control_plane"
_DEFAULT = "~/.kube/config"
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_OWN_CREDENTIALS = ("token", "username", "client-certificate", "client-certificate-data")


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


@dataclass(repr=False)
class Context:
    """A cluster and a user, whose credentials are at hand until `expiry`."""

    cluster: Json
    user: Json
    expiry: float = float("inf")
    # Whether something gives it new ones: a plugin, an OIDC issuer, or whatever writes its token's file.
    is_renewed: bool = False


def texts(paths: list[str]) -> dict[str, str]:
    found = {}
    for path in paths:
        with open(path, "rb") as file:
            # Another task may be storing an OIDC token.
            fcntl.flock(file, fcntl.LOCK_SH)
            found[path] = decode(file.read())
    return found


def load(paths: dict[str, str], name: str | None, folder: str) -> Context:
    """`paths` has the text of each file. Of several, the first counts for each name and for the current context."""
    entries: dict[tuple[str, str], tuple[str, Json]] = {}
    for path, text in paths.items():
        config = Document(path, text).data
        name = name or dig(config, "current-context")
        for kind in ("context", "cluster", "user"):
            for entry in dig(config, f"{kind}s", default=[]):
                entries.setdefault((kind, entry.get("name")), (path, dig(entry, kind, default={})))

    def find(kind: str, wanted: str | None) -> Json:
        if not wanted or (kind, wanted) not in entries:
            raise BadCredentials(f"the kubeconfig {os.pathsep.join(paths)} has no {kind} {wanted or 'chosen'}")
        path, entry = entries[kind, wanted]
        return {key: _beside(path, value) if key in _PATHS else value for key, value in entry.items() if value}

    names = find("context", name)
    context = Context(find("cluster", names.get("cluster")), find("user", names["user"]) if "user" in names else {})
    user = context.user
    token_file = user.pop("tokenFile", None)
    if token_file and ("token" not in user or os.path.exists(token_file)):
        user["token"] = readable(Path(token_file).read_bytes())
        context.is_renewed = True
    if (provider := user.pop("auth-provider", None)) and "token" not in user:
        if provider["name"] != "oidc":
            raise BadCredentials(f"the kubeconfig has the auth-provider {provider['name']}, which kubectl has dropped. Use an exec plugin")
        user["token"] = oidc.id_token(provider["config"], entries["user", names["user"]][0], names["user"], folder)
        context.is_renewed = bool(provider["config"].get("refresh-token"))
    if (plugin := user.pop("exec", None)) and not any(key in user for key in _OWN_CREDENTIALS):
        _run_plugin(plugin, entries["user", names["user"]][0], context)
        context.is_renewed = True
    return context


def _run_plugin(plugin: Json, path: str, context: Context) -> None:
    command, library = plugin["command"], require("kubernetes.config.kube_config")
    if plugin.get("interactiveMode") == "Always":
        raise BadCredentials(f"the exec plugin {command} has the interactiveMode Always, and an Ansible task has no terminal")
    variables = [{**variable, "value": variable.get("value") or ""} for variable in plugin.get("env") or []]
    located = library.ConfigNode("exec", {**plugin, "env": variables, "command": _beside(path, command) if "/" in command else command})
    try:
        status = library.ExecProvider(located, None, library.ConfigNode("cluster", context.cluster)).run()
    except (library.ConfigException, OSError) as error:
        hint = plugin.get("installHint") if isinstance(error, OSError) else None
        raise BadCredentials(f"the exec plugin {command} has failed: {error}" + (f". {hint}" if hint else "")) from None
    context.user["token"] = status.get("token") or ""
    for field, key in (("clientCertificateData", "client-certificate-data"), ("clientKeyData", "client-key-data")):
        context.user[key] = base64.b64encode((status.get(field) or "").encode())
    if status.get("expirationTimestamp"):
        context.expiry = require("kubernetes.config.dateutil").parse_rfc3339(status["expirationTimestamp"]).timestamp()


def _beside(file: str, path: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(file)), path)
