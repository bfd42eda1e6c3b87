---
- name: Convert the static Pods
  ansible.builtin.import_tasks: convert.yml

- name: Wait until the new Pods run
  refit.k8s._static_pod_start:
    node: "{{ _refit_work.node }}"
    pods: "{{ _refit_awaited_pods }}"
    restart_kubelet: "{{ _refit_static_pods.restart_required }}"
    timeout: "{{ _refit.settings.verify_timeout }}"
  when: not ansible_check_mode and (_refit_awaited_pods | length > 0 or _refit_static_pods.restart_required)
