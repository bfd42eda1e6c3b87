---
- name: Put containerd on the systemd driver
  refit.k8s.containerd_config:
    cgroup_driver: systemd
    run: "{{ _refit_work.run }}"

- name: Put the kubelet on the systemd driver, and boot cgroup v2
  refit.k8s.cgroup_mode:
    trial: "{{ not ansible_check_mode }}"
    single_process_oom_kill: "{{ _refit.settings.single_process_oom_kill }}"
    run: "{{ _refit_work.run }}"
