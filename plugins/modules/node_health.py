#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_health
short_description: Wait until a node really works
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Waits for a Ready Node whose kubelet renews its Lease, and for whatever else the options ask. The module runs on the controller.
extends_documentation_fragment:
  - refit.k8s.common.read_only
  - refit.k8s.common.api
  - refit.k8s.common.node
options:
  boot_id:
    description: The boot ID that the Node has to report.
    type: str
  runtime_version:
    description: The runtime version that the Node has to report, such as V(2.3.7).
    type: str
  pods:
    description: Pods that have to be ready on the node, each as C(DaemonSet/NAMESPACE/NAME) or C(static/NAMESPACE/POD).
    type: list
    elements: str
    default: []
  resources:
    description: Extended resources, such as GPUs, that the Node has to offer, with their amounts.
    type: dict
    default: {}
  probe_image:
    description: A pause image. A Pod of it has to start on the node, and is deleted again. Check mode leaves this out.
    type: str
  probe_namespace:
    description: The namespace of that Pod.
    type: str
    default: kube-system
  probe_patch:
    description: A merge patch of that Pod's C(metadata) and C(spec), as in C(refit_probe_patch).
    type: dict
    default: {}
  check_memory_max:
    description: Whether that Pod's memory limit has to show in its cgroup v2 slice. For this the task's host has to be the node.
    type: bool
    default: false
  soak:
    description: For how many seconds all this has to hold, with no container of those Pods restarting.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Wait for the node
  refit.k8s.node_health:
    node: worker-1
    probe_image: registry.k8s.io/pause:3.10
    soak: 60
"""

RETURN = r""" # """
