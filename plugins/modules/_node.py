#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node
short_description: Do one task of a run for this host
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
"""

EXAMPLES = r"""
- name: Do one task of a run for this host
  refit.k8s._node:
    task: inspect
"""

RETURN = r""" # """
