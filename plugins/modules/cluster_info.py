#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cluster_info
short_description: Read the cluster's facts
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Summarises Nodes, Pods, PodDisruptionBudgets and kube-proxy from paged lists. It reads no Secret.
  - C(upgrade) holds what the upgrade checks need from volumes, workloads, CRDs and API services.
  - C(unread) names each list that these credentials may not read, with the reason. What depends on such a list is empty.
  - It runs on the controller. The result grows with the number of Pods, so use C(run_once).
extends_documentation_fragment:
  - refit.k8s.common.read_only
  - refit.k8s.common.api
"""

EXAMPLES = r"""
- name: Inspect the cluster
  refit.k8s.cluster_info:
  run_once: true
  register: result
"""

RETURN = r"""
cluster:
  description: The facts, as in a snapshot. These are the main keys.
  returned: success
  type: dict
  contains:
    version:
      description: The API server's version.
      type: str
      sample: v1.34.3
    uid:
      description: The UID of the namespace kube-system.
      type: str
      sample: 3ac4672b-3846-41a9-938c-2921844b19aa
    lock:
      description: Who holds refit's lock, if anyone.
      type: str
      sample: ops@bastion
    nodes:
      description: The Nodes, by name.
      type: dict
      sample: {worker-1: {ready: true, cordoned: false, runtime: 'containerd://1.7.24'}}
    kube_proxy:
      description: The DaemonSet of kube-proxy, if there is one.
      type: dict
      sample: {mode: ipvs, split: null}
    budgets:
      description: The disruptions that each PodDisruptionBudget allows now.
      type: dict
      sample: {shop/cart: 1}
    unread:
      description: Why a list could not be read, by its name.
      type: dict
      sample: {}
"""
