---
- name: Write the files and swap the manifests
  refit.k8s.static_pod:
    path: "{{ _refit_work.static_pods.path }}"
    kubelet_version: "{{ _refit_work.static_pods.kubelet_version }}"
    waivers: "{{ _refit_work.static_pods.waivers }}"
    copy_image: "{{ _refit.settings.static_pod_copy_image }}"
    run: "{{ _refit_work.run }}"
    kubeconfig: "{{ _refit.settings.kubeconfig }}"
    context: "{{ _refit.settings.context }}"
  register: _refit_static_pods
