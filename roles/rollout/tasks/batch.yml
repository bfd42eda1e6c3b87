---
- name: Wait until the batch may start
  refit.k8s._run:
    task: admit
  run_once: true
  register: _refit_batch
  ignore_errors: true

- name: Change the node
  ansible.builtin.include_tasks: node.yml
  when: _refit_batch.go | default(false)
