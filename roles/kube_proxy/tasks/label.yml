---
- name: Set the node's kube-proxy to {{ _refit_proxy_mode }}
  refit.k8s.kube_proxy_mode:
    node: "{{ _refit_work.node }}"
    mode: "{{ _refit_proxy_mode }}"
    clean_up: "{{ _refit_proxy_mode != 'none' }}"
    timeout: "{{ _refit.settings.verify_timeout }}"
    kubeconfig: "{{ _refit.settings.kubeconfig }}"
    context: "{{ _refit.settings.context }}"
  when: _refit_work.proxy.kind == 'daemon_set'
