"""The host's name, the API server's name, and the resolver's file."""

import re
from typing import Iterator, List

from ..host import Host
from ..probes import kubelet
from ..probes.next_boot import NextBoot, without_comments
from .row import Difference, Values

# By its folder, the services that write a resolver's file.
_RESOLVERS = {
    "/run/systemd/resolve/": ("systemd-resolved",),
    "/run/NetworkManager/": ("NetworkManager",),
    "/run/resolvconf/": ("resolvconf", "openresolv", "networking"),
    "/run/netconfig/": ("wicked", "NetworkManager"),
    "/run/connman/": ("connman",),
}
# A later one wins. The last two are what the cloud has given this machine.
_CLOUD_CONFIGS = (
    "/etc/cloud/cloud.cfg",
    "/etc/cloud/cloud.cfg.d/*.cfg",
    "/var/lib/cloud/instance/vendor-cloud-config.txt",
    "/var/lib/cloud/instance/cloud-config.txt",
)


def host_name(host: Host) -> Values:
    """In lower case, as the kubelet takes it."""
    name = host.text("/proc/sys/kernel/hostname").strip().lower()
    return {"name": name} if name else {}


def of_the_node(host: Host, values: Values) -> List[str]:
    return [] if "hostname-override" in kubelet.probe(host)["flag_names"] else list(values)


def host_name_at_boot(boot: NextBoot) -> Iterator[Difference]:
    host = boot.host
    running = host_name(host)
    if not of_the_node(host, running):
        return
    stored = "".join(without_comments(host.text("/etc/hostname")).lower().split()[:1])
    is_set_by_a_command = boot.runs(r"""(?m)\bset-hostname\b|(^|[;&|]|bin/)[ \t]*hostname[ \t]+["']?[\w$]""")
    if stored in ("", "localhost", "localhost.localdomain") or is_set_by_a_command:
        yield Difference("the network or a script names the host at boot, so its next name is not known", is_unknown=True)
    # A cloud provider may give the Node another name than the host's.
    elif stored != running["name"] or "cloud-provider" not in kubelet.probe(host)["flag_names"]:
        yield Difference(f"a boot names the host {stored}, from /etc/hostname, and the kubelet then asks for that Node", unless_node=stored)


def api_name(host: Host) -> Values:
    """Empty unless /etc/hosts has a line for the kubelet's API server."""
    servers = re.findall(r"""server["']?:\s*["']?https?://(?:\S*@)?([\w.-]+)""", without_comments(host.text(kubelet.kubeconfig(host))))
    listed = [name for line in host.text("/etc/hosts").lower().splitlines() for name in line.partition("#")[0].split()[1:]]
    return {name: "there" for name in map(str.lower, servers) if name in listed and name != "localhost"}


def api_name_at_boot(boot: NextBoot) -> Iterator[Difference]:
    host = boot.host
    is_disabled = host.exists("/etc/cloud/cloud-init.disabled") or "cloud-init=disabled" in host.text("/proc/cmdline")
    if is_disabled or not {"cloud-init.service", "cloud-init-network.service"} & boot.units:
        return
    config = without_comments("\n".join(host.text(path) for pattern in _CLOUD_CONFIGS for path in host.glob(pattern)))
    managed = "".join(re.findall(r"""(?m)^manage_etc_hosts:[ \t]*["']?(\w+)""", config)[-1:]).lower()
    if managed not in ("true", "yes", "on", "template") or not re.search(r"update[-_]etc[-_]hosts", config):
        return
    # The templates have the host's own name as a variable.
    written = without_comments("\n".join(map(host.text, host.glob("/etc/cloud/templates/hosts*.tmpl")))).lower().split()
    for name in api_name(host):
        is_own = name.partition(".")[0] == host_name(host).get("name", "").partition(".")[0]
        if name not in written and not is_own and not boot.runs(re.escape(name) + ".*/etc/hosts"):
            yield Difference(f"/etc/hosts names the API server {name}, and cloud-init writes that file anew at each boot, without the name")


def resolver(host: Host) -> Values:
    path = kubelet.resolver_file(host)
    return {path: "there"} if path and host.exists(path) else {}


def resolver_at_boot(boot: NextBoot) -> Iterator[Difference]:
    for path in resolver(boot.host):
        real = boot.host.resolve(path)
        if not real.startswith("/run/") or boot.runs(re.escape(real)):
            continue
        services = next((names for folder, names in _RESOLVERS.items() if real.startswith(folder)), None)
        if not services:
            yield Difference(f"the kubelet gives Pods {real}, and refit does not know what writes that at boot", is_unknown=True)
        elif not any(boot.starts(f"{name}.service") for name in services):
            yield Difference(f"the kubelet gives Pods {real}, which a reboot removes, and {services[0]}.service is not enabled")
