#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_restore
short_description: Put back what a node's journal holds
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Restores files byte for byte, with their mode, owner, ACLs and other extended attributes, and generates GRUB's config again.
    It needs no download and no API.
  - Keeps other migrations' edits of a shared file. Refuses, before any write, a file that someone has changed since.
  - Refuses, before any write, if the backups of one of the migrations have been pruned. Name the others in O(migrations) to undo those.
  - It never drains, restarts or reboots, and does not touch kube-proxy's label.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.root
options:
  migrations:
    description: The migrations to undo. The default is all. An empty string is an error.
    type: list
    elements: str
    choices: [cgroup, containerd, static_pods, kube_proxy]
  run:
    description: Undo only what the run of this name wrote. An empty name is an error.
    type: str
"""

EXAMPLES = r"""
- name: Put containerd 1.x back
  refit.k8s.node_restore:
    migrations: [containerd]
"""

RETURN = r"""
paths:
  description: The paths that were written, or would be.
  returned: success
  type: list
  elements: str
  sample: [/etc/containerd/config.toml]
migrations:
  description: The migrations that had something to undo.
  returned: success
  type: list
  elements: str
  sample: [cgroup, containerd]
restart_required:
  description: Whether containerd and the kubelet have to be restarted.
  returned: success
  type: bool
  sample: true
reboot_required:
  description: Whether the boot arguments were changed.
  returned: success
  type: bool
  sample: true
commands:
  description: Commands that are still owed inside an image.
  returned: success
  type: list
  elements: str
  sample: [update-grub]
"""
