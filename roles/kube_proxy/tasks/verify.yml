---
- name: Wait until kube-proxy serves
  refit.k8s._proxy_wait:
    mode: "{{ _refit_goal.kube_proxy }}"
    proxy: "{{ _refit_work.proxy }}"
    timeout: "{{ _refit.settings.verify_timeout }}"
