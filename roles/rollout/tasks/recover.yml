---
# A host that failed for good would end the playbook, and leave the lock held and no report.
- name: Bring the node to a known state
  refit.k8s._node:
    task: recover
  register: _refit_recovery
  ignore_errors: true

- name: Run the after_failure hook
  ansible.builtin.include_tasks:
    file: "{{ _refit_recovery.hook }}"
    apply:
      ignore_errors: true
      ignore_unreachable: true
      vars:
        node_name: "{{ _refit_recovery.node }}"
        failure: "{{ _refit_recovery.failure }}"
  when: _refit_recovery.hook | default('') | length > 0
