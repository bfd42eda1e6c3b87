#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _persist_forwarding
short_description: Keep IP forwarding on without ipvs mode
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
"""

EXAMPLES = r"""
- name: Keep IP forwarding on without ipvs mode
  refit.k8s._persist_forwarding:
"""

RETURN = r""" # """
