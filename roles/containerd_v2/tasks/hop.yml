---
- name: Install containerd {{ _refit_stop_version }}
  refit.k8s.containerd_install:
    version: "{{ _refit_stop_version }}"
    artifact_dir: "{{ _refit.settings.artifact_dir }}"
    url: "{{ _refit.settings.containerd_url }}"
    run: "{{ _refit_work.run }}"

- name: Start containerd {{ _refit_stop_version }}
  refit.k8s._node_services:
    state: runtime_restarted
    goal:
      containerd: "{{ _refit_stop_version }}"
    timeout: "{{ _refit.settings.verify_timeout }}"
