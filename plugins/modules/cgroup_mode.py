#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cgroup_mode
short_description: Make a node boot cgroup v2, with the kubelet on the systemd driver
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Removes the v1 arguments from the bootloader's files and adds the v2 one, generates the boot entries where that is needed, and reads them back.
  - It knows GRUB on Debian, Ubuntu and SUSE, BLS entries and grubby on the RHEL family, systemd-boot, and the Raspberry Pi. Others are refused by name.
  - Puts the kubelet on the systemd driver, in its config files and flags. Use M(refit.k8s.containerd_config) for the runtime's half, before anything restarts.
  - It never drains, restarts or reboots.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.root
  - refit.k8s.common.journal
options:
  trial:
    description:
      - Boot cgroup v2 only once, so that a panic or a reset brings the old entry back. Run the module again without it to make the change permanent.
      - Where the bootloader cannot do that, the change is permanent at once, and RV(trial) is false.
    type: bool
    default: false
  single_process_oom_kill:
    description: Set the kubelet's C(singleProcessOOMKill), which needs 1.32 or later, so that an OOM kill ends one process, as on v1.
    type: bool
    default: false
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
  elements: str
  sample: [/etc/default/grub]
trial:
  description: Whether only the next boot is changed.
  returned: success
  type: bool
  sample: true
reboot_required:
  description: Whether the node has yet to boot into cgroup v2.
  returned: success
  type: bool
  sample: true
restart_required:
  description: Whether the kubelet's settings were changed.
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
