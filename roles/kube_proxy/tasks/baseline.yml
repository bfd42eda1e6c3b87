---
- name: Probe Services before the switch
  refit.k8s._proxy_host:
    step: baseline
    mode: "{{ _refit_goal.kube_proxy }}"
