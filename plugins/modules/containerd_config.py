#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: containerd_config
short_description: Edit containerd's config so that it keeps its meaning on 2.x
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - Treats the file and its imports as one set. Makes the smallest edit, keeps comments and line endings, and leaves a file that needs nothing untouched.
  - Converts a file with no version, the removed runtimes and their keys, and mirrors and TLS settings to C(hosts.toml). Credentials stay, and are never shown.
  - On a live node it pins the pause image and the CNI folder where the running daemon takes them from a default that may move.
  - Refuses, naming the key, a setting that has no successor.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.root
  - refit.k8s.common.journal
options:
  path:
    description: The config file. The default is the one that C(containerd.service) uses. It need not exist. An empty path is an error.
    type: path
  target_version:
    description:
      - The containerd version that will read the file, such as V(2.3.7).
      - With this option the journal files the edit under the C(containerd) migration, and without it under C(cgroup).
    type: str
  config_version:
    description: The version of the format, which is never lowered. By default it is 2, which 1.x can still read, or the highest among the files.
    type: int
    choices: [2, 3, 4]
  cgroup_driver:
    description: The driver for every runc-based handler. By default they stay as they are.
    type: str
    choices: [systemd, cgroupfs]
"""

EXAMPLES = r"""
- name: Prepare the config for containerd 2.3
  refit.k8s.containerd_config:
    target_version: 2.3.7
    cgroup_driver: systemd
"""

RETURN = r"""
paths:
  description: The paths that were written, or would be.
  returned: success
  type: list
  elements: str
  sample: [/etc/containerd/config.toml]
findings:
  description: What the operator should know, such as settings that come into force. Each is as in C(report.json).
  returned: success
  type: list
  elements: dict
  contains:
    id:
      description: The finding's ID.
      type: str
      sample: containerd.settings_wake_up
    severity:
      description: One of C(blocker), C(warning) and C(info).
      type: str
      sample: warning
    subject:
      description: The file.
      type: str
      sample: /etc/containerd/config.toml
    evidence:
      description: What was seen.
      type: str
      sample: it has no version line
    fix:
      description: What to do.
      type: str
      sample: Remove those that you do not want.
restart_required:
  description: Whether the file was changed.
  returned: success
  type: bool
  sample: true
"""
