#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: kube_proxy_mode
short_description: Switch one node's kube-proxy to another mode
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - The first use adds a second DaemonSet and ConfigMap, without restarting any Pod. The label C(refit.k8s/kube-proxy) then chooses between them.
  - Waits until the old Pod is gone before it asks for the new one. Drain the node first, and check its kernel with C(refit.k8s.assess).
  - The playbook C(refit.k8s.finalize) makes one DaemonSet of the two again.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.api
  - refit.k8s.common.node
options:
  mode:
    description: V(none) leaves the node without a kube-proxy.
    type: str
    choices: [nftables, iptables, ipvs, none]
    required: true
  clean_up:
    description:
      - While the node has no kube-proxy, remove the old mode's interface, virtual servers, ipsets and chains, and leave others' alone.
      - For this the task's host has to be the node. Between ipvs and iptables, either this or a reboot is needed.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Move the node to nftables
  refit.k8s.kube_proxy_mode:
    node: worker-1
    mode: nftables
"""

RETURN = r""" # """
