"""The variables with which Kubespray's next run installs the same containerd. They suit its releases from 2.24 on."""

from ....module_utils import versions
from ...model.nested import Json
from ...model.releases import CONTAINERD
from . import artifacts

# Up to 2.27 Kubespray adds the algorithm itself, and from 2.28 on its own table has it.
_ALGORITHM = "{{ 'sha256:' if containerd_archive_checksums.amd64.values() | first is match('sha256:') else '' }}"


def variables(version: str, hosts: list[Json], artifact_dir: str | None) -> list[str]:
    """Kubespray looks the checksum up in a table that ends with its own release, and has a static build only from 2.29 on."""
    lines = [f'containerd_version: "{version}"']
    floor = CONTAINERD["glibc"].get(versions.line(version))
    if not floor:
        return lines
    is_static = any(versions.older(facts["system"]["glibc"], floor) for facts in hosts)
    if is_static:
        folder = "{{ github_url | default('https://github.com') }}/containerd/containerd/releases/download/v" + version
        lines.append(f'containerd_download_url: "{folder}/containerd-static-{version}-linux-{{{{ image_arch }}}}.tar.gz"')
    machines = {facts["system"]["architecture"] for facts in hosts}
    checksum = None
    if artifact_dir and len(machines) == 1 and machines <= set(CONTAINERD["architectures"]):
        checksum = artifacts.stated_checksum(artifact_dir, artifacts.tarball_name(version, machines.pop(), "" if is_static else floor))
    # get_url takes the address of a checksum too.
    checksum = checksum or "{{ containerd_download_url }}.sha256sum"
    return [*lines, f'containerd_archive_checksum: "{_ALGORITHM}{checksum}"']
