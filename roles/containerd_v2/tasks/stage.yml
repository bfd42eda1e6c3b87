---
- name: Stage containerd
  refit.k8s.containerd_install:
    state: staged
    version: "{{ _refit_work.goal.containerd }}"
    artifact_dir: "{{ _refit.settings.artifact_dir }}"
    url: "{{ _refit.settings.containerd_url }}"
