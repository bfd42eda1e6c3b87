---
- name: Verify the version that serves CRI
  ansible.builtin.assert:
    that: _refit_node.node.containerd.running.version | default('') == _refit_goal.containerd
    fail_msg: CRI is served by {{ _refit_node.node.containerd.running.version | default('nothing') }}, not by {{ _refit_goal.containerd }}
    quiet: true
  when: _refit_goal.containerd is not none

- name: Verify the open-files limit of a new Pod
  ansible.builtin.assert:
    that: _refit_node.node.containerd.running.open_files in [none, _refit_work.containerd.open_files]
    fail_msg: Pods get the open-files limit {{ _refit_node.node.containerd.running.open_files }}, and had {{ _refit_work.containerd.open_files }}
    quiet: true
  when: _refit_direction == 'apply' and _refit_work.containerd.open_files is not none
