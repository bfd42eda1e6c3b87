---
- name: Set the node's kube-proxy to {{ _refit_proxy_mode }}
  refit.k8s.kube_proxy_mode:
    node: "{{ _refit_work.node }}"
    mode: "{{ _refit_proxy_mode }}"
    timeout: "{{ _refit.settings.verify_timeout }}"
    kubeconfig: "{{ _refit.settings.kubeconfig }}"
    context: "{{ _refit.settings.context }}"
