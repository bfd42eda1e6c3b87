---
- name: Verify the version that serves CRI
  ansible.builtin.assert:
    that: _refit_node.node.containerd.running.version | default('') == _refit_goal.containerd
    fail_msg: CRI is served by {{ _refit_node.node.containerd.running.version | default('nothing') }}, not by {{ _refit_goal.containerd }}
    quiet: true
  when: _refit_goal.containerd is not none
