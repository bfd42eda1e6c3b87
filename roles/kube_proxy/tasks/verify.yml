---
- name: Wait until Services answer as before
  refit.k8s._proxy_host:
    step: compare
    mode: "{{ _refit_goal.kube_proxy }}"
