#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: static_pod
short_description: Take static Pods off their references to the API
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Writes C(secret), C(configMap) and C(projected) volumes under C(/var/lib/refit-static-pods), and mounts them as read-only C(hostPath) folders.
  - Inlines variables from ConfigMaps. Those from Secrets stay in host files, and reach the container through C(fileKeyRef) or a shell wrapper.
  - Drops the service account, and merges pull secrets into the kubelet's own credentials.
  - For a Pod that it has converted before, it refreshes the copies that no longer match their source, which restarts the Pod.
  - Given all of the kubelet's manifests, it also removes an override of the gate C(PreventStaticPodAPIReferences).
  - The files come first. The manifest keeps its comments and order, and is swapped atomically. If one Pod is refused, nothing is changed.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.api
  - refit.k8s.common.root
  - refit.k8s.common.journal
options:
  path:
    description: A manifest, or a folder of them as the kubelet reads it. The default is the kubelet's C(staticPodPath). An empty path is an error.
    type: path
  kubelet_version:
    description: The kubelet that will run the Pod. Needed where a variable comes from a Secret.
    type: str
  objects:
    description:
      - The Secrets and ConfigMaps, as API objects. One that is not listed counts as one that does not exist.
      - By default they are read from the API, each by its name.
    type: list
    elements: dict
  waivers:
    description: A reason by finding ID, for C(static_pods.shell_wrapper), C(static_pods.shell_unconfirmed) and C(static_pods.pull_secret).
    type: dict
    default: {}
  copy_image:
    description: An image with C(cp), for the init container that C(fileKeyRef) needs. The default is BusyBox.
    type: str
"""

EXAMPLES = r"""
- name: Convert every static Pod
  refit.k8s.static_pod:
    kubelet_version: 1.35.2
    waivers:
      static_pods.pull_secret: every Pod on this node may use the registry
"""

RETURN = r"""
paths:
  description: The paths that were written, or would be.
  returned: success
  type: list
  elements: str
  sample: [/etc/kubernetes/manifests/agent.yaml]
converted:
  description: The manifests that were converted or refreshed, or would be.
  returned: success
  type: list
  elements: str
  sample: [/etc/kubernetes/manifests/agent.yaml]
pods:
  description: The converted Pods.
  returned: success
  type: list
  elements: dict
  contains:
    namespace:
      description: The Pod's namespace.
      type: str
      sample: kube-system
    name:
      description: Its name in the manifest.
      type: str
      sample: agent
    revision:
      description: The revision of its copies.
      type: str
      sample: '1'
    containers:
      description: The names of its containers.
      type: list
      elements: str
      sample: [agent]
    may_finish:
      description: Whether its restart policy lets it end.
      type: bool
      sample: false
    is_new:
      description: Whether this call made the revision.
      type: bool
      sample: true
skipped_files:
  description: What the kubelet does not load from the folder, and why.
  returned: success
  type: list
  elements: str
  sample: [/etc/kubernetes/manifests/notes.txt is no Pod]
not_refreshed:
  description: The converted Pods that keep their copies because a source is gone or may not be read.
  returned: success
  type: list
  elements: str
  sample: [Secret kube-system/agent is gone]
commands:
  description: Commands that are still owed inside an image.
  returned: success
  type: list
  elements: str
  sample: []
restart_required:
  description: Whether the kubelet has to be restarted, for its gates or its registry credentials. It notices a new manifest by itself.
  returned: success
  type: bool
  sample: true
"""
