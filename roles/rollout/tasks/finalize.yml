---
- name: Merge the kube-proxy DaemonSets and update kubeadm's kubelet config
  refit.k8s._finalize:
  run_once: true
  register: _refit_gate
  failed_when: false

- name: Delete the backups
  refit.k8s._journal_prune:
    migrations: "{{ _refit.settings.migrations }}"
  when: _refit.settings.prune_backups and _refit_gate.go | default(false) and inventory_hostname in _refit_plan.node_hosts
