---
- name: Assess and plan
  ansible.builtin.import_tasks: plan.yml

- name: Hand the result to AWX
  ansible.builtin.set_stats:
    data: "{{ _refit_plan.summary }}"
    aggregate: false
  run_once: true

- name: Run the after_report hook
  ansible.builtin.include_tasks: "{{ _refit_plan.hook }}"
  vars:
    report_dir: "{{ _refit.report_dir }}"
  run_once: true
  when: _refit_plan.hook | length > 0

- name: Fail on blockers
  ansible.builtin.fail:
    msg: "{{ _refit_plan.failure }}"
  run_once: true
  when: _refit_plan.failure | length > 0
