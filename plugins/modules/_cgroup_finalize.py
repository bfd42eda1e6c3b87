#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _cgroup_finalize
short_description: Remove failCgroupV1 from the kubelet's config
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
"""

EXAMPLES = r"""
- name: Remove failCgroupV1 from the kubelet's config
  refit.k8s._cgroup_finalize:
"""

RETURN = r""" # """
