---
- name: Keep the config's meaning
  refit.k8s.containerd_config:
    target_version: "{{ _refit_goal.containerd }}"
    cgroup_driver: "{{ _refit_work.kubelet_driver }}"
    run: "{{ _refit_work.run }}"
  when: _refit_work.edit_containerd_config

- name: Install containerd
  refit.k8s.containerd_install:
    version: "{{ _refit_goal.containerd }}"
    artifact_dir: "{{ _refit.settings.artifact_dir }}"
    url: "{{ _refit.settings.containerd_url }}"
    run: "{{ _refit_work.run }}"
