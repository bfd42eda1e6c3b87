---
- name: Finalize the cluster's shared objects
  refit.k8s._run:
    task: finalize
  run_once: true
  register: _refit_finalized
  ignore_errors: true

- name: Finalize the nodes
  block:
    - name: Finalize the node
      refit.k8s._node:
        task: finalize
  rescue:
    - name: Bring the node to a known state
      ansible.builtin.import_tasks: recover.yml
