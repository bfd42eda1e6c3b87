---
# For the user's own play, whose `serial` has chosen the batch.
- name: Migrate the play's current batch
  vars:
    _refit_command: migrate
    _refit_given_batch: true
  any_errors_fatal: true
  block:
    - name: Assess and prepare
      ansible.builtin.import_tasks: prepare.yml

- name: Take the batch through its steps
  ansible.builtin.import_tasks: batch.yml

- name: Unlock and report
  ansible.builtin.import_tasks: finish.yml

- name: Start no further batch
  ansible.builtin.meta: end_play
  when: _refit_result.outcome == 'stopped'
