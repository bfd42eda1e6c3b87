---
- name: Verify the mounted hierarchy
  ansible.builtin.assert:
    that: _refit_node.node.system.cgroup_mode == _refit_goal.cgroup
    fail_msg: the node has booted with the {{ _refit_node.node.system.cgroup_mode }} hierarchy, not {{ _refit_goal.cgroup }}
    quiet: true
  when: _refit_goal.cgroup is not none

- name: Verify the driver and the controllers
  ansible.builtin.assert:
    that:
      - _refit_node.node.containerd.running.cgroup_driver == 'systemd'
      - "['cpu', 'cpuset', 'memory', 'pids'] is subset(_refit_node.node.system.cgroup_controllers)"
    fail_msg: >-
      containerd uses the {{ _refit_node.node.containerd.running.cgroup_driver }} driver,
      and the controllers are {{ _refit_node.node.system.cgroup_controllers | join(' ') }}
    quiet: true
  when: _refit_direction == 'apply'
