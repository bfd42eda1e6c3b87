---
# plugins/plugin_utils/roll/steps.py has the steps of each phase, and says when a hook is due.
- name: Change and verify the node
  block:
    - name: Prepare
      refit.k8s._node:
        task: prepare
      register: _refit_task

    - name: Run the before_drain hook
      ansible.builtin.include_tasks: hook.yml
      when: _refit_task.hook | default('') | length > 0

    - name: Drain
      refit.k8s._node:
        task: drain

    - name: Apply
      refit.k8s._node:
        task: apply
      register: _refit_task

    - name: Run the after_drain hook
      ansible.builtin.include_tasks: hook.yml
      when: _refit_task.hook | default('') | length > 0

    - name: Verify
      refit.k8s._node:
        task: verify
      register: _refit_task

    - name: Run the after_verify hook
      ansible.builtin.include_tasks: hook.yml
      when: _refit_task.hook | default('') | length > 0
  rescue:
    - name: Bring the node to a known state
      ansible.builtin.import_tasks: recover.yml

# Apart from the block above, so that a failed node of the same batch is back before anyone waits for workloads.
- name: Put the node back in service
  block:
    - name: Settle
      refit.k8s._node:
        task: settle
      register: _refit_task

    - name: Run the after_uncordon hook
      ansible.builtin.include_tasks: hook.yml
      when: _refit_task.hook | default('') | length > 0
  rescue:
    - name: Bring the node to a known state
      ansible.builtin.import_tasks: recover.yml
