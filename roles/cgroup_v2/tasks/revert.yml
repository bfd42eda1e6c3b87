---
- name: Restore the cgroup driver and the boot arguments
  refit.k8s.node_restore:
    migrations: [cgroup]
    run: "{{ _refit_undo_run }}"
  when: "'containerd' not in _refit_work.migrations"
