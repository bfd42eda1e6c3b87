---
# Every release on the way reads version 2.
- name: Keep the config's meaning
  refit.k8s.containerd_config:
    target_version: "{{ _refit_goal.containerd }}"
    config_version: "{{ _refit.settings.containerd_config_version if ansible_check_mode else omit }}"
    cgroup_driver: "{{ _refit_work.kubelet_driver }}"
    run: "{{ _refit_work.run }}"

- name: Go through the releases on the way
  ansible.builtin.include_tasks: hop.yml
  loop: "{{ [] if ansible_check_mode else _refit_work.containerd.stops }}"
  loop_control:
    loop_var: _refit_stop_version

- name: Install containerd
  refit.k8s.containerd_install:
    version: "{{ _refit_goal.containerd }}"
    source: "{{ _refit.settings.containerd_source }}"
    artifact_dir: "{{ _refit.settings.artifact_dir }}"
    url: "{{ _refit.settings.containerd_url }}"
    runc_path: "{{ _refit_work.containerd.runc_path }}"
    runc_url: "{{ _refit.settings.runc_url }}"
    run: "{{ _refit_work.run }}"

- name: Raise the config's version
  refit.k8s.containerd_config:
    target_version: "{{ _refit_goal.containerd }}"
    config_version: "{{ _refit.settings.containerd_config_version }}"
    run: "{{ _refit_work.run }}"
  when: _refit.settings.containerd_config_version in [3, 4] and not ansible_check_mode
