---
- name: Restore the static Pods
  refit.k8s.node_restore:
    migrations: [static_pods]
    run: "{{ _refit_undo_run }}"
