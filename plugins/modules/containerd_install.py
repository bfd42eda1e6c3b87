#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: containerd_install
short_description: Put a containerd 2.x release on a node
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Checks upstream's tarball against its C(.sha256sum) on the controller, unpacks it under C(/usr/local/lib/refit) and runs it once.
  - Installing copies the daemon, the shim and C(ctr) to C(/usr/local/bin), and points C(containerd.service) there. A package's files stay.
  - It pins the open-files limit that Pods have in a drop-in for C(containerd.service).
  - It never downgrades or restarts. Stop the kubelet and remove all Pods before installing, since the old daemon cannot use the new shim.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.journal
options:
  version:
    description: The full version, such as V(2.3.7). A release of 1.6 or 1.7 can be a stop on the way.
    type: str
    required: true
  state:
    description: V(staged) changes nothing that is in use.
    type: str
    choices: [staged, installed]
    default: installed
  source:
    description: V(package) upgrades the installed package with apt or dnf, holds back its restart, and keeps the config and the old package.
    type: str
    choices: [tarball, package]
    default: tarball
  runc_path:
    description: Where to put the runc that upstream advises for this version, unless one as new is there. By default runc stays as it is.
    type: path
  runc_url:
    description: The address of a folder with C(runc.ARCH) and C(runc.sha256sum), in which C({version}) is filled in. The default is upstream's release.
    type: str
  artifact_dir:
    description: A folder on the controller with the releases and their checksum files, under upstream's names. Nothing is then downloaded.
    type: path
  url:
    description: The address of a folder with the tarball and its checksum file, in which C({version}) is filled in. The default is upstream's release.
    type: str
"""

EXAMPLES = r"""
- name: Stage containerd ahead of the window
  refit.k8s.containerd_install:
    version: 2.3.7
    state: staged
"""

RETURN = r"""
paths:
  description: The paths that were written, or would be.
  returned: success
  type: list
  elements: str
  sample: [/usr/local/bin/containerd]
restart_required:
  description: Whether the running daemon is not the installed one.
  returned: success
  type: bool
  sample: true
"""
