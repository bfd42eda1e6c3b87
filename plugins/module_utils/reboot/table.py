"""What a reboot changes, with a row for each thing. docs/reboot.md has the same table in words."""

from typing import Any, Dict, Iterable, List

from .. import changes, journal
from ..host import Host
from ..probes.next_boot import NextBoot
from . import huge_pages, kernel, mounts, names, network, switches
from .row import Row, Values

_HEADER = b"# Written by refit.k8s, to keep what had been set by hand through a reboot.\n"


def _none(host: Host, values: Values) -> Iterable[str]:
    return []


# The keys are stored in the baseline.
ROWS = {
    "mounts": Row("reboot.mount_lost", "the mount", mounts.running, mounts.with_data, mounts.at_boot, mounts.holds),
    "host_name": Row("reboot.name_changes", "the host's", names.host_name, names.of_the_node, names.host_name_at_boot),
    "api_name": Row("reboot.api_name_lost", "the line in /etc/hosts for", names.api_name, at_boot=names.api_name_at_boot),
    "resolver": Row("reboot.resolver_lost", "the resolver's file", names.resolver, at_boot=names.resolver_at_boot),
    "modules": Row("cgroup.lost_at_boot", "the module", kernel.modules, kernel.needed_modules, kernel.modules_at_boot),
    "sysctls": Row(
        "cgroup.lost_at_boot", "the sysctl", kernel.sysctls, kernel.needed_sysctls, kernel.sysctls_at_boot, is_news=kernel.is_news
    ),
    "huge_pages": Row("reboot.huge_pages_lost", "the pool of", huge_pages.running, at_boot=huge_pages.at_boot, holds=huge_pages.holds),
    "swap": Row("cgroup.swap_returns", "the host's", switches.swap, switches.needed_off, switches.swap_at_boot),
    "selinux": Row(
        "reboot.selinux_returns", "the mode of", switches.selinux, switches.not_enforcing, switches.selinux_at_boot, switches.lax
    ),
    "firewalls": Row("reboot.firewall_returns", "the firewall", switches.firewalls, switches.off, switches.firewalls_at_boot),
    "units": Row(
        "cgroup.not_started_at_boot",
        "the unit",
        switches.units,
        switches.needed_units,
        switches.units_at_boot,
        switches.started,
        switches.has_stopped,
    ),
    "addresses": Row(None, "the address", network.addresses, _none),
    "routes": Row(None, "the route to", network.routes, _none),
}


def differences(boot: NextBoot) -> List[Dict[str, Any]]:
    """Returns what the next boot would not give back, each with its row's `finding`."""
    return [dict(difference._asdict(), finding=row.finding) for row in ROWS.values() for difference in row.at_boot(boot)]


def keep(host: Host, run: str) -> Dict[str, Any]:
    """Writes the lines that keep what is safe to keep. No restore or rollback removes them, since its reboot would lose the same."""
    contents: Dict[str, bytes] = {}
    for item in differences(NextBoot(host)):
        if item["file"]:
            earlier = contents.get(item["file"]) or host.read(item["file"]) or _HEADER
            contents[item["file"]] = earlier.rstrip(b"\n") + f"\n{item['line']}\n".encode()
    if not contents:
        return {"changed": False}
    return changes.apply(host, run, journal.KEPT, [changes.file_change(*pair) for pair in sorted(contents.items())], check_mode=False)
