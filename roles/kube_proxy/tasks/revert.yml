---
- name: Switch to the old mode
  ansible.builtin.import_tasks: switch.yml
  vars:
    _refit_proxy_mode: "{{ _refit_goal.kube_proxy }}"

- name: Restore the host's settings
  refit.k8s.node_restore:
    migrations: [kube_proxy]
    run: "{{ _refit_undo_run }}"
