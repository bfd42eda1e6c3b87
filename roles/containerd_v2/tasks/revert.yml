---
# The cgroup migration edits the same config file. Undoing both at once needs no merge, whichever came first.
- name: Restore containerd
  refit.k8s.node_restore:
    migrations: "{{ _refit_work.migrations | intersect(['containerd', 'cgroup']) }}"
    run: "{{ _refit_undo_run }}"
