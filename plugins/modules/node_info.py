#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_info
short_description: Read all of a node's facts in one visit
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Reports the system, cgroup hierarchy, bootloader, kubelet, containerd, static Pods, kube-proxy, etcd member and journal of a node.
  - Files are parsed on the controller. No secret value is returned.
extends_documentation_fragment:
  - refit.k8s.common.read_only
  - refit.k8s.common.root
"""

EXAMPLES = r"""
- name: Inspect the node
  refit.k8s.node_info:
  register: result

- name: Show the hierarchy
  ansible.builtin.debug:
    var: result.node.system.cgroup_mode
"""

RETURN = r"""
node:
  description: The facts, as in a snapshot. C(diffs) and C(refusals) say, by migration, what would be edited and what cannot be.
  returned: success
  type: dict
"""
