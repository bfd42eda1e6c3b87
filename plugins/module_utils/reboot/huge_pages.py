"""Huge pages of each size. refit does not keep them, since their spread over NUMA nodes and the moment of the reservation matter."""

import re
from typing import Dict, Iterator, Optional

from ..host import Host
from ..probes.next_boot import NextBoot, without_comments
from . import kernel
from .row import Difference, Values

_KILOBYTES = {"k": 1, "m": 1 << 10, "g": 1 << 20}


def running(host: Host) -> Values:
    """Returns the pools that are not empty. Surplus pages come and go with their users."""
    found = {}
    for path in host.glob("/sys/kernel/mm/hugepages/hugepages-*/nr_hugepages"):
        count = int(host.text(path).strip() or 0) - int(host.text(path.replace("nr_", "surplus_")).strip() or 0)
        if count > 0:
            found[path.split("/")[-2]] = str(count)
    return found


def holds(before: str, after: Optional[str]) -> bool:
    return int(after or 0) >= int(before)


def at_boot(boot: NextBoot) -> Iterator[Difference]:
    host = boot.host
    pools = running(host)
    if not pools:
        return
    usual = "hugepages-{}kB".format("".join(re.findall(r"Hugepagesize:\s*(\d+)", host.text("/proc/meminfo"))))
    counts = _of_the_command_line(host.text("/proc/cmdline"), usual)
    by_sysctl = kernel.last_settings(boot).get("vm.nr_hugepages", ("", ""))[0]
    if by_sysctl.isdigit():
        counts[usual] = int(by_sysctl)
    paths = [*kernel.files(host, "tmpfiles.d"), "/etc/sysfs.conf", *host.listing("/etc/sysfs.d")]
    if "tuned.service" in boot.units:
        paths += host.glob("/etc/tuned/*/tuned.conf") + host.glob("/etc/tuned/profiles/*/tuned.conf")
    # A count in these cannot be told, and is compared after the reboot.
    others = "\n".join([*boot.commands.values(), *(without_comments(host.text(path)) for path in paths)])
    for pool, count in pools.items():
        named = rf"{pool}/nr_hugepages|hugepages-\S*[$%*]|\bhugeadm\b|dpdk-hugepages|init-dpdk" + (
            r"|vm[./]nr_hugepages" if pool == usual else ""
        )
        if counts.get(pool, 0) < int(count) and not re.search(named, others):
            yield Difference(f"{pool} has {count} pages, and a boot reserves {counts.get(pool, 0)}")


def _of_the_command_line(line: str, usual: str) -> Dict[str, int]:
    counts, pool = {}, usual
    for name, _equals, value in (word.partition("=") for word in line.split()):
        size = re.match(r"(\d+)([kmg])", value.lower())
        if name == "hugepagesz" and size:
            pool = f"hugepages-{int(size.group(1)) * _KILOBYTES[size.group(2)]}kB"
        elif name == "hugepages":
            # One count, or NODE:COUNT for each NUMA node.
            counts[pool] = sum(map(int, re.findall(r"(\d+)(?:,|$)", value)))
    return counts
