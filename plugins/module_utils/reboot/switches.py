"""What is on or off now, and may be otherwise after a boot: swap, SELinux, firewalls and units."""

import re
from typing import Iterator, List, Optional

from ..host import Host
from ..probes import kubelet, next_boot
from ..probes.next_boot import NextBoot
from ..runtimes import runtimes
from ..units import read_environment_file
from .row import Difference, Values

_FIREWALLS = ("firewalld", "ufw", "nftables", "iptables", "ip6tables", "netfilter-persistent")
# Those of sessions and consoles, transient ones, and those that start on demand or in a machine's first boot.
_CHANGING_ANYWAY = re.compile(
    r"(user|user-runtime-dir|getty|serial-getty|sshd?|systemd-coredump|systemd-fsck)@.*|run-.*|"
    r"(systemd-(hostnamed|timedated|localed|fsck-root|update-done|machine-id-commit|firstboot|sysusers|hwdb-update|journal-catalog-update)|"
    r"ldconfig|packagekit|polkit|fwupd|udisks2|upower|uuidd|rpc-statd)\.service"
)


def swap(host: Host) -> Values:
    return {"swap": "on" if host.text("/proc/swaps").splitlines()[1:] else "off"}


def needed_off(host: Host, values: Values) -> List[str]:
    return off(host, values) if kubelet.fails_on_swap(host) else []


def swap_at_boot(boot: NextBoot) -> Iterator[Difference]:
    sources = next_boot.swap(boot)
    if sources and kubelet.fails_on_swap(boot.host):
        yield Difference(f"a boot turns on {', '.join(sources)}")


def off(host: Host, values: Values) -> List[str]:
    return [name for name, value in values.items() if value == "off"]


def selinux(host: Host) -> Values:
    return {"SELinux": {"1": "enforcing", "0": "permissive"}.get(host.text("/sys/fs/selinux/enforce").strip(), "disabled")}


def not_enforcing(host: Host, values: Values) -> List[str]:
    return [name for name, mode in values.items() if mode != "enforcing"]


def lax(before: str, after: Optional[str]) -> bool:
    return after != "enforcing"


def selinux_at_boot(boot: NextBoot) -> Iterator[Difference]:
    host = boot.host
    mode, arguments = selinux(host)["SELinux"], host.text("/proc/cmdline").split()
    if mode == "enforcing" or {"selinux=0", "enforcing=0"} & set(arguments) or boot.runs(r"(?i)\bsetenforce[ \t]+(0|permissive)"):
        return
    # Other kernels leave SELinux off, whatever the file says.
    if mode == "disabled" and not (host.exists("/etc/redhat-release") and host.glob("/etc/selinux/*/policy/policy.*")):
        return
    if "enforcing=1" in arguments:
        yield Difference(f"SELinux is {mode}, and the kernel's argument enforcing=1 makes it enforce")
    elif read_environment_file(host, "/etc/selinux/config").get("SELINUX", "").lower().startswith("enforcing"):
        yield Difference(f"SELinux is {mode}, and /etc/selinux/config makes it enforce")


def firewalls(host: Host) -> Optional[Values]:
    """One that has failed was started, and counts as on."""
    states = units(host)
    if states is None:
        return None
    found = {name: "on" if f"{name}.service" in states else "off" for name in _FIREWALLS}
    # Ubuntu starts ufw's unit, and leaves the firewall off.
    if not _is_ufw_enabled(host):
        found["ufw"] = "off"
    return found


def firewalls_at_boot(boot: NextBoot) -> Iterator[Difference]:
    enabled = [name for name in _FIREWALLS if f"{name}.service" in boot.units and (name != "ufw" or _is_ufw_enabled(boot.host))]
    if "firewalld" in enabled:
        # Its unit conflicts with theirs.
        enabled = [name for name in enabled if name in ("firewalld", "ufw")]
    states = firewalls(boot.host) if enabled else {}
    for name in enabled:
        if states is None:
            yield Difference(f"systemd did not say whether {name}.service runs", is_unknown=True)
        elif states[name] == "off" and not boot.runs(rf"systemctl .*stop .*\b{name}\b"):
            yield Difference(f"{name}.service is stopped, and is still enabled")


def units(host: Host) -> Optional[Values]:
    """Returns the state of each service that was started."""
    states = "--state=active,activating,reloading,deactivating,failed"
    listed = host.output("systemctl", "list-units", "--type=service", states, "--plain", "--full", "--no-legend", "--no-pager")
    rows = re.findall(r"(\S+\.service) +\S+ +(\S+)", listed)
    return {name: state for name, state in rows if not _CHANGING_ANYWAY.fullmatch(name)} if rows else None


def needed_units(host: Host, values: Values) -> List[str]:
    return [f"{name}.service" for name in runtimes.needed_units(host) if f"{name}.service" in values]


def started(before: str, after: Optional[str]) -> bool:
    """Why one that was started does not run is for the health check to say."""
    return after is not None


def has_stopped(before: str, after: Optional[str]) -> bool:
    return before == "active" and after in (None, "failed")


def units_at_boot(boot: NextBoot) -> Iterator[Difference]:
    shown = boot.host.output("systemctl", "show", "--property=Id,WantedBy,RequiredBy", *boot.needed)
    unwanted = [name for unit in shown.split("\n\n") if not re.search(r"By=\S", unit) for name in re.findall(r"Id=(\S+)", unit)]
    unwanted = [name for name in unwanted if not boot.starts(name.replace(".service", ".socket"))]
    if not shown:
        yield Difference("systemd did not say whether the kubelet and the runtime start at boot", is_unknown=True)
    elif unwanted:
        yield Difference(f"nothing starts {' or '.join(unwanted)} after a reboot")


def _is_ufw_enabled(host: Host) -> bool:
    return read_environment_file(host, "/etc/ufw/ufw.conf").get("ENABLED") == "yes"
