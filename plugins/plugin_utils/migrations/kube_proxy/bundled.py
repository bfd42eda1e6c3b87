"""A kube-proxy that the distribution starts. k3s and RKE2 give it only flags, and take further ones from a drop-in."""

import json
import re
from collections.abc import Iterator

from ....module_utils import versions
from ....module_utils.distributions import distributions, rancher
from ....module_utils.errors import Refusal
from ....module_utils.texts import decode, encode
from ....module_utils.units import flag
from ...model.edits import Edit, text_edit
from ...model.findings import Finding, finding
from ...model.nested import Json, dig
from ...model.reading import Reading
from . import config, flags

_MODE = re.compile(r"(?m)^(?![ \t]*[#;])(.*\bproxy-mode=)\w+")


def refuse_if_theirs(reading: Reading) -> None:
    if reason := theirs(reading.facts["distribution"]["name"]) or reading.facts["proxy"]["own_installation"].get("unsupported"):
        raise Refusal("kube_proxy.installation_unsupported", reason)


def theirs(name: str) -> str | None:
    """Says where the mode is set on a distribution that keeps it to itself."""
    kind = distributions.BY_NAME[name]
    return kind.PROXY_SETTING and f"{kind.LABEL} owns kube-proxy; set {kind.PROXY_SETTING}"


def edits(reading: Reading, mode: str, liberal_tcp: bool) -> list[Edit]:
    """The drop-in is written whole, from the operator's own flags. The unit's command line beats it, so a mode there is edited too."""
    own = reading.facts["proxy"]["own_installation"]
    if (old := config.mode_of(flags.settings(own["flags"]))) == mode:
        return []
    words = own["flags_without_drop_in"]
    # An earlier switch may have edited the unit's mode, and the flags of ipvs mode are still the ones to carry over.
    if own["command_files"] and mode != "ipvs":
        words = [*words, "--proxy-mode=ipvs"]
    was = config.mode_of(flags.settings(words))
    added = [f"--proxy-mode={mode}"] if was == mode else flags.for_mode(words, mode, liberal_tcp)
    for name in ("sync-period", "min-sync-period"):
        if was == "ipvs" != mode and (period := flag(words, f"--ipvs-{name}")):
            added.append(f"--iptables-{name}={period}")
    items = [json.dumps(text[2:] if "=" in text else f"{text[2:]}=true") for text in added]
    text = "".join([f"# Written by refit.k8s.\n{rancher.PROXY_KEY}+:\n", *(f"  - {item}\n" for item in items)])
    in_the_unit = []
    for path in own["command_files"]:
        before = reading.files[path]
        # Other flags on the line can hold the cluster's token.
        if (after := encode(_MODE.sub(rf"\g<1>{mode}", decode(before)))) != before:
            in_the_unit.append(Edit(path, before, after, shown=(f"proxy-mode={old}\n", f"proxy-mode={mode}\n")))
    if own["command_files"] and not in_the_unit:
        raise Refusal("kube_proxy.installation_unsupported", "the unit's command builds kube-proxy's mode from a variable")
    return text_edit(own["drop_in"], reading.files[own["drop_in"]], text) + in_the_unit


def against_nftables_on(name: str, proxy: Json, cluster: Json) -> Iterator[Finding]:
    kind, release = distributions.BY_NAME[_name(proxy)], dig(cluster, "nodes", name, "kubelet")
    if kind.NFTABLES and (first := versions.first_with(release, kind.NFTABLES)):
        yield finding(
            "kube_proxy.nftables_unavailable", name, f"{kind.LABEL} {release} does not support that mode, which comes with {first}"
        )


def doubts_about_nftables(proxies: list[Json]) -> list[str]:
    kinds = [distributions.BY_NAME[name] for name in sorted(set(map(_name, proxies)))]
    return [f"nftables mode is experimental in {kind.LABEL}" for kind in kinds if kind.IS_NFTABLES_EXPERIMENTAL]


def _name(proxy: Json) -> str:
    return str(dig(proxy, "own_installation", "distribution", default="plain"))
