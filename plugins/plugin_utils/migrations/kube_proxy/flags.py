"""A kube-proxy that is set up by flags, from one mode to another. Pure."""

import re

from ....module_utils.errors import Refusal
from ....module_utils.units import flag
from ...model.nested import Json, strings
from . import config

_MODE = re.compile(r"--proxy-mode[= ]\w+")
_SYNC_PERIOD = re.compile(r"--(ipvs|iptables)-((?:min-)?sync-period)")
_TIMEOUTS = {
    "tcpTimeout": "--ipvs-tcp-timeout",
    "udpTimeout": "--ipvs-udp-timeout",
    "tcpEstablishedTimeout": "--conntrack-tcp-timeout-established",
    "udpStreamTimeout": "--conntrack-udp-timeout-stream",
}
_SHOWN = ("--proxy-mode", "--nodeport-addresses", "--conntrack-", "--ipvs-", "--iptables-")


def words_of(container: Json) -> list[str]:
    """Also where a shell gets the whole command as one word."""
    return " ".join(strings([container.get("command"), container.get("args")])).split()


def settings(words: list[str]) -> Json:
    """Returns those that the checks read, as a config file would hold them."""
    return {
        "mode": flag(words, "--proxy-mode"),
        "metricsBindAddress": flag(words, "--metrics-bind-address"),
        "nodePortAddresses": flag(words, "--nodeport-addresses"),
        # No config file has this key. In one, the bit is carried over.
        "masqueradeBitFlag": flag(words, "--iptables-masquerade-bit"),
        "ipvs": {"scheduler": flag(words, "--ipvs-scheduler"), "excludeCIDRs": strings(flag(words, "--ipvs-exclude-cidrs"))},
    }


def for_mode(words: list[str], mode: str, liberal_tcp: bool) -> list[str]:
    """Returns the flags that the new mode needs, with --proxy-mode first."""
    today, flags = settings(words), [f"--proxy-mode={mode}"]
    if mode == "nftables" and not today["nodePortAddresses"]:
        flags.append(f"--nodeport-addresses={','.join(config.ALL_ADDRESSES)}")
    if mode == "nftables" and liberal_tcp:
        flags.append("--conntrack-tcp-be-liberal")
    if mode == "iptables":
        flags.append("--iptables-localhost-nodeports=false")
    timeouts = {key: flag(words, name) for key, name in _TIMEOUTS.items()}
    longer = config.longer_timeouts({"ipvs": timeouts, "conntrack": timeouts}) if today["mode"] == "ipvs" else {}
    return flags + [f"{_TIMEOUTS[key]}={value}" for key, value in longer.items()]


def with_values(text: str, flags: list[str], old: str, mode: str) -> str:
    """Gives the flags that the text has already their new values, since the last of a name counts.

    ipvs mode reads other sync periods than the other two modes do, so those flags swap their names.
    """
    for name, _equals, value in (item.partition("=") for item in flags[1:] if "=" in item):
        text = re.sub(rf"({name}[= ])[\w.]+", rf"\g<1>{value}", text)
    if (old == "ipvs") == (mode == "ipvs"):
        return text
    return _SYNC_PERIOD.sub(lambda match: f"--{'iptables' if match[1] == 'ipvs' else 'ipvs'}-{match[2]}", text)


def in_container(container: Json, mode: str, liberal_tcp: bool) -> Json:
    words = words_of(container)
    old = config.mode_of(settings(words))
    if old == mode:
        return container
    flags = for_mode(words, mode, liberal_tcp)
    edited = {**container, **{key: _in_list(container[key], flags, old, mode) for key in ("command", "args") if container.get(key)}}
    if flag(words_of(edited), "--proxy-mode") != mode:
        raise Refusal("kube_proxy.installation_unsupported", "kube-proxy has neither --config nor a plain --proxy-mode=MODE")
    return edited


def shown(container: Json) -> str:
    """Returns the flags that concern the mode, a line each. Others can hold credentials."""
    words = words_of(container)
    names = dict.fromkeys(word.partition("=")[0] for word in words if word.startswith(_SHOWN))
    values = {name: flag(words, name) or "" for name in names}
    return "".join(f"{name}\n" if value[:1] in ("", "-") else f"{name}={value}\n" for name, value in values.items())


def _in_list(words: list[str], flags: list[str], old: str, mode: str) -> list[str]:
    names = {item.partition("=")[0] for item in flags if "=" in item}
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in names and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    edited = []
    for word in (with_values(word, flags, old, mode) for word in joined):
        edited += flags if _MODE.fullmatch(word) else [_MODE.sub(" ".join(flags), word)]
    return edited
