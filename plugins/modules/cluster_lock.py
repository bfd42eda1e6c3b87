#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cluster_lock
short_description: Take or release the lock of a roll, or ask the roll to stop
version_added: 0.1.0
author: refit.k8s maintainers (!UNKNOWN)
description:
  - The lock is the Lease C(kube-system/refit). It runs out unless its holder takes it again. The module runs on the controller.
extends_documentation_fragment:
  - refit.k8s.common
  - refit.k8s.common.api
options:
  state:
    description: V(stop_requested) makes a running roll end cleanly after its current batch.
    type: str
    choices: [held, released, stop_requested]
    default: held
  holder:
    description: Who is asking.
    type: str
    required: true
  duration:
    description: How long to hold the lock, in seconds.
    type: int
    default: 900
  take_over:
    description: The holder to replace before its time is up.
    type: str
"""

EXAMPLES = r"""
- name: Stop the roll after this batch
  refit.k8s.cluster_lock:
    state: stop_requested
    holder: night-shift
"""

RETURN = r"""
previous_holder:
  description: Who held the lock before, if anyone.
  returned: success
  type: str
  sample: ops@bastion
"""
