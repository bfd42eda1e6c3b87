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
  description: The facts, as in a snapshot. These are the main keys.
  returned: success
  type: dict
  contains:
    system:
      description: The operating system, its cgroup hierarchy and its bootloader.
      type: dict
      sample: {cgroup_mode: hybrid, bootloader: debian-grub}
    kubelet:
      description: The kubelet's settings in force.
      type: dict
      sample: {cgroup_driver: cgroupfs}
    containerd:
      description: The daemon's files, and what it says of itself.
      type: dict
      sample: {config_path: /etc/containerd/config.toml, running: {version: 1.7.24}}
    static_pods:
      description: The static Pods, with their references.
      type: list
      elements: dict
      sample: [{name: agent, converted: false}]
    proxy:
      description: The mode of kube-proxy, and what a switch depends on.
      type: dict
      sample: {mode: ipvs}
    diffs:
      description: What each migration would edit.
      type: dict
      sample: {cgroup: []}
    refusals:
      description: Why a migration's edits cannot be made.
      type: dict
      sample: {cgroup: []}
"""
