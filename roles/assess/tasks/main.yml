---
- name: Assess and plan
  ansible.builtin.import_tasks: plan.yml

- name: Hand the result to AWX
  ansible.builtin.set_stats:
    data: "{{ _refit_plan.summary }}"
    aggregate: false
  run_once: true

- name: Run the after_report hook
  ansible.builtin.include_tasks: "{{ _refit.hooks.after_report }}"
  vars:
    report_dir: "{{ _refit.report_dir }}"
  run_once: true
  when: "'after_report' in _refit.hooks"

- name: Fail on blockers
  ansible.builtin.fail:
    msg: "{{ _refit_plan.failure }}"
  run_once: true
  when: _refit_plan.failure | length > 0
