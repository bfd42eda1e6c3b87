---
- name: Wait until the batch may start
  refit.k8s._gate:
  run_once: true
  register: _refit_gate
  failed_when: false
  when: not ansible_check_mode

- name: Preview the changes
  ansible.builtin.include_tasks: preview.yml
  when: _refit_work | length > 0 and ansible_check_mode

- name: Change the node
  ansible.builtin.include_tasks: node.yml
  when: _refit_work | length > 0 and not ansible_check_mode and _refit_may_go | bool
