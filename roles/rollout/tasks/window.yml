---
- name: Wait until the node may start
  refit.k8s._run:
    task: admit_node
  register: _refit_turn
  ignore_errors: true

- name: Change the node
  ansible.builtin.include_tasks: node.yml
  when: _refit_turn.go | default(false)

- name: Wait again if the node has found no room at its cordon
  ansible.builtin.include_tasks: window.yml
  when: _refit_turn.go | default(false) and _refit_task.is_put_off | default(false)
