#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _progress
short_description: Extend the lock, and record a node's phase
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
"""

EXAMPLES = r"""
- name: Extend the lock, and record a node's phase
  refit.k8s._progress:
    phase: begin
"""

RETURN = r""" # """
