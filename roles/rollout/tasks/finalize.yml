---
- name: Merge the kube-proxy DaemonSets and update kubeadm's kubelet config
  refit.k8s._finalize:
  run_once: true
  register: _refit_gate
  failed_when: false

- name: Remove the kubelet's permission to start on cgroup v1
  refit.k8s._cgroup_finalize:
    run: "{{ _refit.run }}"
  when:
    - "'cgroup' in _refit.settings.migrations and _refit_gate.go | default(false) and inventory_hostname in _refit_plan.node_hosts"
    - _refit_node.node.kubelet.fail_cgroup_v1 is false

- name: Delete the backups
  refit.k8s._journal_prune:
    migrations: "{{ _refit.settings.migrations }}"
  when: _refit.settings.prune_backups and _refit_gate.go | default(false) and inventory_hostname in _refit_plan.node_hosts
