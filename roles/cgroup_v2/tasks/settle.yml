---
- name: Make the trial boot last
  refit.k8s.cgroup_mode:
    run: "{{ _refit_work.run }}"
  timeout: "{{ _refit.settings.reboot_timeout }}"
