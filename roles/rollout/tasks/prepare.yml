---
- name: Assess and plan
  ansible.builtin.import_role:
    name: refit.k8s.assess
    tasks_from: plan

# A hook that Ansible cannot parse ends the whole playbook, past every rescue. Here nothing has begun yet.
- name: Parse the hooks without running them
  ansible.builtin.include_tasks:
    file: "{{ item }}"
    apply:
      when: false
  loop: "{{ _refit_plan.hook_files }}"
  run_once: true

- name: Take the lock
  refit.k8s._run:
    task: lock
  run_once: true

- name: Do what can be done long before the node's turn
  block:
    - name: Stage
      refit.k8s._node:
        task: stage
  rescue:
    - name: Bring the node to a known state
      ansible.builtin.import_tasks: recover.yml
