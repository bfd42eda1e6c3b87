#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node_reboot
short_description: Reboot the host, and wait for its new boot ID
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
"""

EXAMPLES = r"""
- name: Reboot the host, and wait for its new boot ID
  refit.k8s._node_reboot:
    timeout: 900
"""

RETURN = r""" # """
