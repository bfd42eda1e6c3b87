---
- name: Record the failure
  ansible.builtin.set_fact:
    _refit_failure:
      step: "{{ ansible_failed_task.name or ansible_failed_task.action }}"
      cause: "{{ _refit_failed_results[0].msg | default('see the output above') | string }}"
      state: "{{ 'lock_lost' if ansible_failed_result.lock_lost | default(false) else _refit_state }}"
  vars:
    # A loop's own message says only that an item failed.
    _refit_failed_results: "{{ ansible_failed_result.results | default([]) | select('failed') | list + [ansible_failed_result] }}"
