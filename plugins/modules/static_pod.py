#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: static_pod
short_description: Turn a static Pod's Secret and ConfigMap volumes into host files
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Writes each C(secret) and C(configMap) volume under C(/var/lib/refit-static-pods), then points the manifest at it with a read-only C(hostPath).
  - The manifest keeps its comments and order, and is swapped atomically. The files are copies, and do not follow a rotation.
  - Refuses a Pod with any other reference to the API, and then changes nothing.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.api
  - refit.k8s.common.root
  - refit.k8s.common.journal
options:
  path:
    description: A manifest, or a folder of them as the kubelet reads it.
    type: path
    required: true
  kubelet_version:
    description: The kubelet that will run the Pod. Volumes are converted in the same way for every version.
    type: str
  objects:
    description: The Secrets and ConfigMaps, as API objects. By default they are read from the API, each by its name.
    type: list
    elements: dict
"""

EXAMPLES = r"""
- name: Convert every static Pod
  refit.k8s.static_pod:
    path: /etc/kubernetes/manifests
"""

RETURN = r"""
paths:
  description: The paths that were written, or would be.
  returned: success
  type: list
converted:
  description: The manifests that were converted, or would be.
  returned: success
  type: list
skipped_files:
  description: Why each other file in the folder is no Pod manifest.
  returned: success
  type: list
restart_required:
  description: Always false, since the kubelet notices the new manifest.
  returned: success
  type: bool
"""
