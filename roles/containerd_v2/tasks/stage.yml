---
- name: Stage the releases on the way
  refit.k8s.containerd_install:
    state: staged
    version: "{{ item }}"
    artifact_dir: "{{ _refit.settings.artifact_dir }}"
    url: "{{ _refit.settings.containerd_url }}"
  loop: "{{ _refit_work.containerd.stops }}"

- name: Stage containerd
  refit.k8s.containerd_install:
    state: staged
    version: "{{ _refit_work.goal.containerd }}"
    source: "{{ _refit.settings.containerd_source }}"
    artifact_dir: "{{ _refit.settings.artifact_dir }}"
    url: "{{ _refit.settings.containerd_url }}"
    runc_path: "{{ _refit_work.containerd.runc_path }}"
    runc_url: "{{ _refit.settings.runc_url }}"

- name: Prove that no setting is lost
  refit.k8s._containerd_proof:
    version: "{{ _refit_work.goal.containerd }}"
    source: "{{ _refit.settings.containerd_source }}"
    config_version: "{{ _refit.settings.containerd_config_version }}"
    remember: "{{ _refit.command == 'stage' }}"
  when: _refit_work.containerd.needs_proof and _refit_work.phase == 'drain' and not ansible_check_mode
