#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cgroup_mode
short_description: Make a node boot cgroup v2, with the kubelet on the systemd driver
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Removes the v1 arguments from Debian's or Ubuntu's GRUB files, adds the v2 one in a drop-in, runs C(update-grub) and reads the entries back.
  - Sets C(cgroupDriver) in the kubelet's config files. Use M(refit.k8s.containerd_config) for the runtime's half, before anything restarts.
  - Refuses other bootloaders by name. It never drains, restarts or reboots.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.root
  - refit.k8s.common.journal
"""

EXAMPLES = r"""
- name: Prepare the node for cgroup v2
  refit.k8s.cgroup_mode:
  register: cgroup

- name: Reboot
  ansible.builtin.reboot:
  when: cgroup.reboot_required
"""

RETURN = r"""
paths:
  description: The paths that were written, or would be.
  returned: success
  type: list
reboot_required:
  description: Whether the node has yet to boot into cgroup v2.
  returned: success
  type: bool
restart_required:
  description: Whether the kubelet's driver was changed.
  returned: success
  type: bool
commands:
  description: Commands that are still owed inside an image.
  returned: success
  type: list
"""
