---
- name: Judge each node by what it is now
  block:
    - name: Look at the node once more
      refit.k8s._node:
        task: look_last
  rescue:
    - name: Bring the node to a known state
      ansible.builtin.import_tasks: recover.yml

- name: Release the lock and write the report
  refit.k8s._run:
    task: finish
  run_once: true
  register: _refit_result

- name: Hand the result to AWX
  ansible.builtin.set_stats:
    data: "{{ _refit_result.summary }}"
    aggregate: false
  run_once: true

- name: Run the after_report hook
  ansible.builtin.include_tasks: "{{ _refit_plan.hook }}"
  vars:
    report_dir: "{{ _refit.report_dir }}"
  run_once: true
  when: _refit_plan.hook | length > 0

- name: Fail the hosts that have failed
  ansible.builtin.fail:
    msg: "{{ _refit_result.failures[inventory_hostname] }}"
  any_errors_fatal: true
  when: inventory_hostname in _refit_result.failures

# Ansible's recap has only hosts, and counts this against the first.
- name: Fail the run, through no fault of this host
  ansible.builtin.fail:
    msg: "{{ _refit_result.messages | join(' ') }}"
  run_once: true
  when: _refit_result.outcome == 'failed' and not _refit_result.failures
