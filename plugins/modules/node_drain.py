#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_drain
short_description: Cordon a node and evict its Pods, or uncordon it
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Evicts the Pods, retries while a PodDisruptionBudget refuses, lists them again, and waits until volumes are detached.
  - Of a StatefulSet's or an operator's Pods that have no budget, it evicts only so many at a time that a majority stays ready.
  - DaemonSet, static and finished Pods stay. On a Node that is not Ready it does not wait for evicted Pods to end.
  - A Pod that tolerates the cordon and comes back in an evicted one's place stays too.
  - A timeout fails the task, names the Pod, the budget and the evicted Pods, and leaves the node cordoned. The module runs on the controller.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.api
  - refit.k8s.common.node
options:
  state:
    description: With V(uncordoned), the module only lets Pods onto the node again.
    type: str
    choices: [drained, uncordoned]
    default: drained
    version_added: 0.2.0
  waivers:
    description: Reasons by finding ID, as in C(refit_waivers). C(drain.bare_pod), C(drain.empty_dir) and C(drain.awx) need one.
    type: dict
    default: {}
  drain_wait:
    description: Pods that may end by themselves before anything is evicted, as in C(refit_drain_wait). Seconds by C(jobs) or by label selector.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Drain the node
  refit.k8s.node_drain:
    node: worker-1
    waivers:
      drain.empty_dir: only caches live there

- name: Put it back in service
  refit.k8s.node_drain:
    node: worker-1
    state: uncordoned
"""

RETURN = r"""
evicted:
  description: The Pods that were evicted, or would be.
  returned: success
  type: list
  elements: str
  sample: [shop/cart-7d4b9c-x2k8p]
"""
