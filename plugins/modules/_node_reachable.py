#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node_reachable
short_description: Wait until the host takes commands, and read its boot ID
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
"""

EXAMPLES = r"""
- name: Wait until the host takes commands, and read its boot ID
  refit.k8s._node_reachable:
"""

RETURN = r""" # """
