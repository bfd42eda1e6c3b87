---
# A host that failed for good would end the playbook, and leave the lock held and no report.
- name: Bring the node to a known state
  refit.k8s._node:
    task: recover
  register: _refit_recovery
  ignore_errors: true
