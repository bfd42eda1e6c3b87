"""The settings that concern one node, and so may differ by group or host."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from .nested import Json
from .settings import VARIABLES, Settings

NAMES = [name for name, variable in VARIABLES.items() if variable.scope == "host"]
_FIELDS = (*NAMES, "hooks", "hook_digests", "is_soak_set")
# Another controller has the same hooks in another folder, and where a node soaks is no part of a plan.
_NOT_PORTABLE = ("hooks_dir", "hooks", "is_soak_set")


def combined(shared: Settings, of_hosts: Mapping[str, Settings]) -> Settings:
    """Returns the settings of the whole run, whose own values are for what belongs to no one node. They do not depend on the hosts' order."""
    everyone = [of_hosts[host] for host in sorted(of_hosts)]
    differing = [name for name in _FIELDS if any(getattr(own, name) != getattr(everyone[0], name) for own in everyone)]
    if not differing:
        return shared
    return replace(
        shared,
        by_host={host: {name: getattr(own, name) for name in differing} for host, own in of_hosts.items()},
        containerd_version=max(own.containerd_version for own in everyone),
        # kubeadm's config reaches every node.
        single_process_oom_kill=all(own.single_process_oom_kill for own in everyone),
        waivers={key: reason for own in everyone for key, reason in own.waivers.items()},
        hooks={name: path for own in reversed(everyone) for name, path in own.hooks.items()},
        verify_timeout=max(own.verify_timeout for own in everyone),
        soak_time=max(own.soak_time for own in everyone),
    )


def separate(settings: Settings, hosts: Iterable[str]) -> dict[str, Settings]:
    """Returns each host's own settings, as `combined` takes them."""
    return {host: replace(settings.of(host), by_host={}) for host in hosts}


def portable(settings: Settings, host: str) -> Json:
    """Returns the host's values of the fields on which the hosts differ, without the controller's paths."""
    return {name: value for name, value in settings.by_host.get(host, {}).items() if name not in _NOT_PORTABLE}
