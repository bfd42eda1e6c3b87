"""The kubelets, kube-proxy and the control plane: their versions, flags and feature gates."""

from collections.abc import Iterator
from dataclasses import replace

from ..model.findings import Finding
from ..model.nested import Json, dig
from . import upstream
from .estate import Estate
from .upstream import KUBERNETES


def _release_of(names_by_release: dict[str, list[str]]) -> dict[str, str]:
    return {name: release for release, names in names_by_release.items() for name in names}


_REMOVED_GATES = _release_of(KUBERNETES["removed_gates"])
_LOCKED_GATES = {name: (release, value) for release, gates in KUBERNETES["locked_gates"].items() for name, value in gates.items()}
_REMOVED_FLAGS = {program: _release_of(flags) for program, flags in KUBERNETES["removed_flags"].items()}


def findings(estate: Estate) -> Iterator[Finding]:
    kubelets = estate.kubelets
    components = estate.survey["components"] + [
        {
            "subject": name,
            "program": "kubelet",
            "version": node["kubelet"],
            "flags": dig(kubelets, name, "flag_names", default=[]),
            "kubeadms_flags": dig(kubelets, name, "kubeadms_flag_names", default=[]),
            "gates": list(dig(kubelets, name, "feature_gates", default={})),
            "gate_values": dig(kubelets, name, "feature_gates", default={}),
        }
        for name, node in estate.cluster["nodes"].items()
    ]
    for component in components:
        yield from _options(estate, component)
        if version := upstream.minor(component["version"]):
            yield from _skew(estate, component["subject"], component["program"], version)
        # kube-proxy's ConfigMap is listed only for its gates.
        elif not component["subject"].startswith("ConfigMap/"):
            evidence = f"the version of {component['program']} cannot be told, so its skew was not checked"
            yield estate.finding("upgrade.not_checked", component["subject"], evidence)
    if estate.has_read("pods") and not any(component["program"] == "kube-apiserver" for component in components):
        yield estate.finding("upgrade.control_plane_unseen", "cluster", "no Pod in kube-system runs kube-apiserver")


def _options(estate: Estate, component: Json) -> Iterator[Finding]:
    subject, program = component["subject"], component["program"]
    for flag in component["flags"]:
        if release := dig(_REMOVED_FLAGS, program, flag):
            yield _removed_flag(estate, component, flag, release)
    for name in component["gates"]:
        locked_in, locked_to = _LOCKED_GATES.get(name, (None, None))
        if locked_in and component["gate_values"].get(name, locked_to) != locked_to:
            evidence = f"{program} sets {name} to {str(not locked_to).lower()}, and it is locked to {str(locked_to).lower()}"
            yield estate.finding("upgrade.gate_locked", subject, evidence, locked_in)
        if name in _REMOVED_GATES:
            yield estate.finding("upgrade.gate_removed", subject, f"{program} sets {name}", _REMOVED_GATES[name])
        elif name not in KUBERNETES["kept_gates"] or upstream.is_provisional(upstream.name(estate.target)):
            yield estate.finding("upgrade.gate_unlisted", subject, f"{program} sets {name}")


def _removed_flag(estate: Estate, component: Json, flag: str, release: str) -> Finding:
    item = estate.finding("upgrade.flag_removed", component["subject"], f"{component['program']} has --{flag}", release)
    if not (stripping := KUBERNETES["flags_that_kubeadm_strips"].get(flag)):
        return item
    if flag in component.get("kubeadms_flags", []) and (upstream.minor(component["version"]) or 0) < upstream.number(stripping):
        evidence = f"{item.evidence}, only in kubeadm-flags.env"
        return replace(
            item, severity="info", evidence=evidence, fix=f"Nothing to do: `kubeadm upgrade` to {stripping} takes it out of that file."
        )
    return replace(
        item, evidence=f"{item.evidence}; kubeadm upgrade to {stripping} tries to take it out of kubeadm-flags.env, but of no other file"
    )


def _skew(estate: Estate, subject: str, program: str, version: int) -> Iterator[Finding]:
    lag = KUBERNETES["allowed_lag"][program]
    too_new = version + lag + 1
    runs = f"{program} is at {upstream.name(version)}"
    evidence = f"{runs}, and works with API servers up to {upstream.name(version + lag)}"
    if version > estate.current and program != "kube-apiserver":
        yield estate.finding("upgrade.skew", subject, f"{runs}, ahead of an API server at {upstream.name(estate.current)}")
    elif too_new <= estate.api_servers[-1]:
        yield estate.finding("upgrade.skew", subject, f"{evidence}; one is at {upstream.name(estate.api_servers[-1])}")
    elif too_new == estate.current + 1:
        yield estate.finding("upgrade.skew", subject, evidence, upstream.name(too_new))
    # The control plane's own parts move with every hop.
    elif too_new <= estate.target and program in ("kubelet", "kube-proxy"):
        yield estate.finding("upgrade.skew_ahead", subject, evidence, upstream.name(too_new))
