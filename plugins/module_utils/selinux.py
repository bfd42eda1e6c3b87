"""The rule that keeps static Pods' host files readable to containers through a relabel."""

from typing import Any, Dict, List

from . import journal
from .host import Host
from .units import read_environment_file

LABEL = "system_u:object_r:container_file_t:s0"
# The folders of the volumes, and not those above them or the records.
_PATTERN = "/var/lib/refit-static-pods/[^_/][^/]*/.+"
ADD_RULE = ["semanage", "fcontext", "--add", "--type", "container_file_t", _PATTERN]


def describe(host: Host) -> Dict[str, bool]:
    return {
        "is_configured": _config(host).get("SELINUX") in ("enforcing", "permissive"),
        "has_rule": _has_rule(host),
        "has_semanage": any(host.exists(f"{folder}/semanage") for folder in ("/usr/sbin", "/usr/bin", "/sbin")),
    }


def add_rule(host: Host, run: str, check_mode: bool) -> Dict[str, Any]:
    is_missing = not _has_rule(host)
    if is_missing and not check_mode:
        with journal.writing(host) as log:
            log.record(run, "static_pods", "selinux-rule")
            host.run(*ADD_RULE)
    return {"changed": is_missing}


def remove_rule(host: Host) -> None:
    if _has_rule(host):
        host.run("semanage", "fcontext", "--delete", _PATTERN)


def _has_rule(host: Host) -> bool:
    rules: List[str] = host.text(f"/etc/selinux/{_config(host).get('SELINUXTYPE')}/contexts/files/file_contexts.local").split()
    return _PATTERN in rules


def _config(host: Host) -> Dict[str, str]:
    return read_environment_file(host, "/etc/selinux/config")
