"""Objects in the API that use something which is going away."""

from collections.abc import Iterator

from ..model.findings import Finding
from .estate import Estate, gate
from .upstream import CHANGES, KUBERNETES


def findings(estate: Estate) -> Iterator[Finding]:
    survey = estate.survey
    for crd in survey["crds"]:
        evidence = f"the caBundle of its conversion webhook {crd['fault']}"
        yield estate.finding("upgrade.crd_ca_bundle", crd["subject"], evidence, CHANGES["ca_bundle_validated"])
    for item in survey["ingress_nginx"]:
        yield estate.finding("upgrade.ingress_nginx", item["subject"], item["sign"])
    for service in survey["services"]:
        subject = service["subject"]
        if service["traffic_distribution"] == "PreferClose":
            yield estate.finding(
                "upgrade.prefer_close", subject, "its trafficDistribution is PreferClose", CHANGES["prefer_close_deprecated"]
            )
        if addresses := ", ".join(service["external_ips"]):
            yield estate.finding("upgrade.external_ips", subject, f"its externalIPs are {addresses}", CHANGES["external_ips_deprecated"])
    for service in survey["api_services"]:
        if release := KUBERNETES["removed_apis"].get(service["name"]):
            yield estate.finding("upgrade.api_removed", f"APIService/{service['name']}", "the API version is turned on", release)
    yield from _volumes(estate)


def _volumes(estate: Estate) -> Iterator[Finding]:
    keeps_git_repo = bool(estate.kubelets) and all(gate(kubelet, "GitRepoVolumeDriver") for kubelet in estate.kubelets.values())
    for volume in estate.survey["volumes"]:
        subject, kind = volume["subject"], volume["type"]
        evidence = f"it has a volume of the type {kind}"
        if kind == "gitRepo":
            yield estate.finding(
                "upgrade.git_repo", subject, evidence, CHANGES["git_repo_locked_off" if keeps_git_repo else "git_repo_off"]
            )
        elif kind in KUBERNETES["removed_volumes"]:
            yield estate.finding("upgrade.volume_removed", subject, evidence, KUBERNETES["removed_volumes"][kind])
        elif (
            estate.has_read("csidrivers") and (entry := KUBERNETES["migrated_volumes"][kind])["driver"] not in estate.survey["csi_drivers"]
        ):
            yield estate.finding(
                "upgrade.volume_driver_missing", subject, f"{evidence}, and there is no CSIDriver {entry['driver']}", entry["release"]
            )
