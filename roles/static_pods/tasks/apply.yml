---
- name: Convert the static Pods
  refit.k8s.static_pod:
    path: "{{ _refit_work.manifests }}"
    run: "{{ _refit_work.run }}"
    kubeconfig: "{{ _refit.settings.kubeconfig }}"
    context: "{{ _refit.settings.context }}"
