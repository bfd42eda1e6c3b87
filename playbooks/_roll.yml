---
# migrate and rollback differ only in _refit_command.
- name: Assess, plan and stage
  # Without an inventory, localhost stands in and says so. Under --limit it would be skipped.
  hosts: "{{ 'all' if groups['all'] else undef(hint='the inventory has no hosts') if ansible_limit | default('') else 'localhost' }}"
  gather_facts: false
  become: true
  vars:
    _refit_without_hosts: "{{ not groups['all'] }}"
  tasks:
    - name: Assess and prepare
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: prepare

    # --limit would skip a play on localhost, but its facts can still be set and read.
    - name: Hand the batches to the next play
      ansible.builtin.set_fact:
        _refit_order: "{{ _refit_plan.order }}"
      run_once: true
      delegate_to: localhost
      delegate_facts: true

- name: Roll in batches
  hosts: "{{ hostvars['localhost']['_refit_order']['batches']['hosts'] | default('!all') }}"
  serial: "{{ hostvars['localhost']['_refit_order']['batches']['serial'] | default(1) }}"
  order: inventory
  gather_facts: false
  become: true
  tasks:
    - name: Take the batch through its steps
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: batch

    # A real failure here would skip the last play, and with it the report and the unlock.
    - name: Start no further batch
      ansible.builtin.meta: end_play
      when: not _refit_batch.go | default(false)

# Each host goes at its own pace, and `serial` makes all wait at the end of the canaries and of each zone.
- name: Roll as a window
  hosts: "{{ hostvars['localhost']['_refit_order']['window']['hosts'] | default('!all') }}"
  serial: "{{ hostvars['localhost']['_refit_order']['window']['serial'] | default(1) }}"
  strategy: ansible.builtin.host_pinned
  order: inventory
  gather_facts: false
  become: true
  tasks:
    - name: Take the node through its steps
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: window

- name: Report
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Unlock and report
      ansible.builtin.import_role:
        name: refit.k8s.rollout
        tasks_from: finish
