---
- name: Check the settings
  refit.k8s._settings:
    command: "{{ _refit_command | default('assess') }}"
    given_batch: "{{ _refit_given_batch | default(false) }}"
    only: "{{ _refit_only | default(omit) }}"
  run_once: true
  register: _refit

- name: Borrow a control-plane host's kubeconfig for this run
  refit.k8s._admin_conf:
    copy: "{{ _refit.settings.kubeconfig }}"
  delegate_to: "{{ _refit.lender or inventory_hostname }}"
  run_once: true
  when: _refit.lender | length > 0

- name: Inspect the node
  ansible.builtin.import_tasks: inspect.yml
  when: not _refit.settings.snapshot

- name: Assess, plan and report
  refit.k8s._assess:
  run_once: true
  register: _refit_plan

- name: Hand the result to AWX
  ansible.builtin.set_stats:
    data: "{{ _refit_plan.summary }}"
    aggregate: false
  run_once: true
  when: _refit.command == 'assess'

- name: Run the after_report hook
  ansible.builtin.include_tasks: "{{ _refit.settings.hooks.after_report }}"
  vars:
    report_dir: "{{ _refit.settings.report_dir }}"
  run_once: true
  when: _refit.command == 'assess' and 'after_report' in _refit.settings.hooks

- name: Fail on blockers
  ansible.builtin.fail:
    msg: "{{ _refit_plan.failure }}"
  run_once: true
  when: _refit_plan.failure | default('') | length > 0
