---
_refit_has_failed: "{{ ansible_play_batch | map('extract', hostvars, '_refit_failure') | select | list | length > 0 }}"
_refit_may_go: "{{ ansible_check_mode or _refit_gate.go | default(false) }}"
_refit_roles:
  containerd: refit.k8s.containerd_v2
  cgroup: refit.k8s.cgroup_v2
  static_pods: refit.k8s.static_pods
  kube_proxy: refit.k8s.kube_proxy
