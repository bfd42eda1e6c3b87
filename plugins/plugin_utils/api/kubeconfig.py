"""Reads a kubeconfig as kubectl does. The official client takes the last file's current context, and hides a plugin's failure."""

import base64
import fcntl
import os
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.texts import decode, readable
from ..formats.yaml_text import Document
from ..model.libraries import require
from ..model.nested import Json, dig
from . import oidc
from .errors import BadCredentials

_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_OWN_CREDENTIALS = ("token", "username", "client-certificate", "client-certificate-data")


@dataclass(repr=False)
class Context:
    """A cluster and a user, whose credentials are at hand until `expiry`."""

    cluster: Json
    user: Json
    expiry: float = float("inf")


def load(files: list[str], name: str | None, folder: str) -> Context:
    """Of several files, the first counts for each name and for the current context."""
    entries: dict[tuple[str, str], tuple[str, Json]] = {}
    for path in files:
        with open(path, "rb") as file:
            # Another task may be storing an OIDC token.
            fcntl.flock(file, fcntl.LOCK_SH)
            config = Document(path, decode(file.read())).data
        name = name or dig(config, "current-context")
        for kind in ("context", "cluster", "user"):
            for entry in dig(config, f"{kind}s", default=[]):
                entries.setdefault((kind, entry.get("name")), (path, dig(entry, kind, default={})))

    def find(kind: str, wanted: str | None) -> Json:
        if not wanted or (kind, wanted) not in entries:
            raise BadCredentials(f"the kubeconfig {os.pathsep.join(files)} has no {kind} {wanted or 'chosen'}")
        path, entry = entries[kind, wanted]
        return {key: _beside(path, value) if key in _PATHS else value for key, value in entry.items() if value}

    names = find("context", name)
    context = Context(find("cluster", names.get("cluster")), find("user", names["user"]) if "user" in names else {})
    user = context.user
    token_file = user.pop("tokenFile", None)
    if token_file and ("token" not in user or os.path.exists(token_file)):
        user["token"] = readable(Path(token_file).read_bytes())
    if (provider := user.pop("auth-provider", None)) and "token" not in user:
        if provider["name"] != "oidc":
            raise BadCredentials(f"the kubeconfig has the auth-provider {provider['name']}, which kubectl has dropped. Use an exec plugin")
        user["token"] = oidc.id_token(provider["config"], entries["user", names["user"]][0], names["user"], folder)
    if (plugin := user.pop("exec", None)) and not any(key in user for key in _OWN_CREDENTIALS):
        _run_plugin(plugin, entries["user", names["user"]][0], context)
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
