---
- name: Restore the static Pods
  refit.k8s.node_restore:
    migrations: [static_pods]
    run: "{{ _refit_undo_run }}"
  register: _refit_static_pods_restored

# Without its override, the kubelet would reject the old manifests.
- name: Restart the kubelet with its old settings
  refit.k8s._static_pod_start:
    node: "{{ _refit_work.node }}"
    restart_kubelet: true
  when:
    - not ansible_check_mode
    # Then the kubelet is stopped now, and the roll starts it.
    - not _refit_work.restart
    - _refit_static_pods_restored.paths | intersect(_refit_node.node.manifests.kubelet_files) | length > 0
