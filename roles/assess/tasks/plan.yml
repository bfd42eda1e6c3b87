---
- name: Check the settings
  refit.k8s._run:
    task: start
    command: "{{ _refit_command | default('assess') }}"
    given_batch: "{{ _refit_given_batch | default(false) }}"
    without_hosts: "{{ _refit_without_hosts | default(false) }}"
    only: "{{ _refit_only | default(omit) }}"
  run_once: true
  register: _refit

- name: Borrow a control-plane host's kubeconfig for this run
  refit.k8s._node:
    task: borrow_kubeconfig
  delegate_to: "{{ _refit.admin_conf_host or inventory_hostname }}"
  run_once: true
  when: _refit.admin_conf_host | length > 0

- name: Inspect the node
  refit.k8s._node:
    task: inspect

- name: Assess, plan and report
  refit.k8s._run:
    task: plan
  run_once: true
  register: _refit_plan
