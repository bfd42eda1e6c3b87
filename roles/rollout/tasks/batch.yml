---
- name: Wait until the batch may start
  refit.k8s._run:
    task: admit
  run_once: true
  register: _refit_batch
  ignore_errors: true

- name: Change the node
  ansible.builtin.include_tasks: node.yml
  when: _refit_batch.go | default(false) and inventory_hostname not in _refit_batch.waiting

- name: Take the nodes that have found no room
  ansible.builtin.include_tasks: batch.yml
  when: _refit_batch.go | default(false) and (inventory_hostname in _refit_batch.waiting or _refit_task.is_put_off | default(false))
