"""Modules and sysctls."""

import contextlib
import os
import posixpath
import re
import stat
from typing import Dict, Iterator, List, Optional, Tuple

from ..host import Host
from ..probes import kubelet
from ..probes.next_boot import NextBoot
from ..proxy import ipvs
from ..texts import readable
from .row import Difference, Values

MODULES_FILE = "/etc/modules-load.d/refit-kept.conf"
SYSCTL_FILE = "/etc/sysctl.d/zz-refit-kept.conf"
FORWARDING_FILE = "/etc/sysctl.d/zz-refit-ip-forward.conf"
_FORWARDING = "net.ipv4.ip_forward"
_LAST_FILE = "/etc/sysctl.conf"
# The kernel loads the other modules of a Pod network by itself, on first use.
_MODULES = ("br_netfilter",)
# Those of packet filters, Pods' devices and socket listings, and the file systems that update-grub probes for.
_LOADED_ON_USE = re.compile(
    r"(ip_vs|ip_set|xt_|nf_|nft_|nfnetlink|ipt_|ip6t_|ip6?table_|ebtable|arptable|sch_|cls_|act_).*|.*_diag|(ip6?|x|arp)_tables|"
    r"veth|dummy|tls|binfmt_misc|cpuid|msr|libcrc32c|btrfs|xor|raid6_pq|blake2b_generic|zstd_compress|ufs|qnx4|hfs|hfsplus|minix|ntfs|msdos|jfs|xfs"
)
# With the kernel's defaults.
_SYSCTLS = {
    _FORWARDING: "0",
    "net.ipv4.ip_nonlocal_bind": "0",
    "net.ipv4.conf.all.rp_filter": "0",
    "net.ipv6.conf.all.forwarding": "0",
    "net.bridge.bridge-nf-call-iptables": "1",
    "net.bridge.bridge-nf-call-ip6tables": "1",
    "vm.max_map_count": "65530",
}
# The kubelet sets these itself, but with protectKernelDefaults it exits instead.
_KUBELETS_SYSCTLS = {"vm.overcommit_memory": "0", "kernel.panic": "0", "kernel.panic_on_oops": "0"}
# Those of one device, of kube-proxy's modes and of other rows, and the kernel's own counters and tuning.
_CHANGING_ANYWAY = re.compile(
    r"net\.\w+\.(conf|neigh)\.(?!all(\.|$)|default(\.|$)).*|net\.ipv4\.vs|net\.netfilter\.(nf_log|nf_conntrack_tcp_be_liberal)|"
    r"net\.ipv4\.conf\.all\.(arp_ignore|arp_announce|route_localnet)|fs\.binfmt_misc|vm\.nr_hugepages.*|"
    r"kernel\.(hostname|random|ns_last_pid|tainted|sched_domain|perf_event_max_sample_rate|\w+_next_id)"
)
# A file in a later folder hides one of the same name.
_FOLDERS = ("/usr/lib", "/lib", "/usr/local/lib", "/etc")


def modules(host: Host) -> Values:
    names = [line.partition(" ")[0] for line in host.text("/proc/modules").splitlines()]
    found = {name: "loaded" for name in names if not _LOADED_ON_USE.fullmatch(name)}
    # Another kernel may have it built in.
    if host.exists("/proc/sys/net/bridge/bridge-nf-call-iptables"):
        found["br_netfilter"] = "loaded"
    return found


def needed_modules(host: Host, values: Values) -> List[str]:
    return [name for name in _MODULES if re.search(rf"(?m)^{name} ", host.text("/proc/modules"))]


def modules_at_boot(boot: NextBoot) -> Iterator[Difference]:
    host = boot.host
    for module in needed_modules(host, {}):
        name = module.replace("_", "[-_]")
        lists = "\n".join(map(host.text, [*files(host, "modules-load.d"), "/etc/modules"]))
        is_listed = re.search(rf"(?m)^\s*{name}(\s|$)", lists) or re.search(rf"modules[-_]load=\S*\b{name}\b", host.text("/proc/cmdline"))
        if not is_listed and not boot.runs(rf"modprobe .*\b{name}\b"):
            forbids = re.compile(rf"(?m)^\s*(blacklist|install)\s+{name}\b")
            obstacles = [f"{path} keeps it from loading" for path in files(host, "modprobe.d") if forbids.search(host.text(path))]
            yield _kept_unless(next(iter(obstacles), None), MODULES_FILE, module)


def sysctls(host: Host) -> Values:
    """Returns those that can be set and that everyone may read. The others are counters, triggers and keys."""
    top, found, public = host.locate("/proc/sys"), {}, stat.S_IWUSR | stat.S_IROTH
    for folder, folders, names in os.walk(top):
        prefix = (folder + "/")[len(top) + 1 :].replace("/", ".")
        folders[:] = [name for name in folders if not _CHANGING_ANYWAY.fullmatch(prefix + name)]
        for name in names:
            path = os.path.join(folder, name)
            with contextlib.suppress(OSError):
                if not _CHANGING_ANYWAY.fullmatch(prefix + name) and os.lstat(path).st_mode & public == public:
                    with open(path, "rb") as stream:
                        found[prefix + name] = " ".join(readable(stream.read()).replace("\0", "").split())
    return found


def needed_sysctls(host: Host, values: Values) -> List[str]:
    """A rollback to ipvs mode removes refit's file for forwarding, which is then off until kube-proxy runs."""
    return [name for name in _watched(host) if name != _FORWARDING or not host.exists(FORWARDING_FILE)]


def _watched(host: Host) -> Dict[str, str]:
    """With the kernel's default for each."""
    needed = dict(_SYSCTLS)
    if ipvs.has_interface(host):
        # ipvs mode sets it at each start, and the switch to another mode keeps it.
        del needed[_FORWARDING]
    if kubelet.may_protect_kernel_defaults(host):
        needed.update(_KUBELETS_SYSCTLS)
    return needed


def sysctls_at_boot(boot: NextBoot) -> Iterator[Difference]:
    settings = last_settings(boot)
    for name, default in _watched(boot.host).items():
        now = boot.host.text("/proc/sys/" + name.replace(".", "/")).strip()
        value, path = settings.get(name, (default, ""))
        if not now or now == value:
            continue
        is_in_the_way = _outlasts(path, SYSCTL_FILE) or (path.startswith("/etc/") and path != SYSCTL_FILE)
        if not is_in_the_way:
            yield _kept_unless(None, SYSCTL_FILE, f"{name} = {now}")
        elif not _is_set_by_a_command(boot, name, now):
            yield _kept_unless(f"{path} sets it to {value}", SYSCTL_FILE, f"{name} = {now}")


def is_news(before: str, after: Optional[str]) -> bool:
    """The kernel derives many limits from the free memory, which differs a little with each boot. A sysctl goes with its module."""
    if after is None:
        return False
    pairs = zip(before.split(), after.split())
    is_near = all(old == new or (old.isdigit() and new.isdigit() and abs(int(old) - int(new)) * 50 < int(old)) for old, new in pairs)
    return not is_near or len(before.split()) != len(after.split())


def forwarding(boot: NextBoot) -> Tuple[bool, Optional[str]]:
    """Says whether a boot turns IP forwarding on, and names a file that would turn it off after refit's own."""
    value, path = last_settings(boot).get(_FORWARDING, ("0", ""))
    is_undone = value != "1" and _outlasts(path, FORWARDING_FILE) and not _is_set_by_a_command(boot, _FORWARDING, "1")
    return value == "1", path if is_undone else None


def last_settings(boot: NextBoot) -> Dict[str, Tuple[str, str]]:
    """Returns, by name, the last value that a file sets at boot, and that file."""
    found = {}
    for path in files(boot.host, "sysctl.d") + ([_LAST_FILE] if _applies_the_last_file(boot) else []):
        for name, value in re.findall(r"(?m)^\s*-?([\w./-]+)[ \t]*=[ \t]*(\S+)", boot.host.text(path)):
            found[name.replace("/", ".").replace("net.ipv4.conf.all.forwarding", _FORWARDING)] = (value, path)
    return found


def files(host: Host, folder: str) -> List[str]:
    by_name = {posixpath.basename(path): path for parent in _FOLDERS for path in host.listing(f"{parent}/{folder}", ".conf")}
    return [by_name[name] for name in sorted(by_name)]


def _applies_the_last_file(boot: NextBoot) -> bool:
    """systemd reads /etc/sysctl.conf only through a link in sysctl.d. The program sysctl, and tuned, read it after all of those."""
    is_off_in_tuned = re.search(r"(?mi)^\s*reapply_sysctl\s*=\s*(0|false)", boot.host.text("/etc/tuned/tuned-main.conf"))
    by_tuned = "tuned.service" in boot.units and not is_off_in_tuned
    return by_tuned or boot.runs(
        r"""(?m)\bsysctl([ \t]+-\w+)*[ \t]+(--system|(-\w*p|--load)([ \t=]*/etc/sysctl\.conf|[ \t]*($|[;&|>"'])))"""
    )


def _outlasts(path: str, own: str) -> bool:
    """Whether the file is applied after refit's own."""
    return path == _LAST_FILE or posixpath.basename(path) > posixpath.basename(own)


def _is_set_by_a_command(boot: NextBoot, name: str, value: str) -> bool:
    value = re.escape(value)
    return boot.runs(rf"\bsysctl .*{name}={value}\b|\becho +{value} *> */proc/sys/{name}\b")


def _kept_unless(obstacle: Optional[str], file: str, line: str) -> Difference:
    if obstacle:
        return Difference(f"`{line}` is in force now, and {obstacle}")
    return Difference(f"`{line}` is in force now, and no file sets it at boot", file, line)
