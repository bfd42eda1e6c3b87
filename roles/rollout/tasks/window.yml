---
- name: Wait until the node may start
  refit.k8s._run:
    task: admit_node
  register: _refit_turn
  ignore_errors: true

- name: Change the node
  ansible.builtin.include_tasks: node.yml
  when: _refit_turn.go | default(false)
