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
  description: The facts, as in a snapshot.
  returned: success
  type: dict
"""
