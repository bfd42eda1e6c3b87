#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _proxy_files
short_description: Set the mode in the files of the node's own kube-proxy
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Private to the collection's roles and action plugins. It may change in any release.
"""

EXAMPLES = r"""
- name: Set the mode in the files of the node's own kube-proxy
  refit.k8s._proxy_files:
"""

RETURN = r""" # """
