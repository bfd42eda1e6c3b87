---
- name: Verify the conversion
  when: _refit_direction == 'apply'
  block:
    - name: Verify that no manifest refers to the API
      ansible.builtin.assert:
        that: _refit_node.node.static_pods | selectattr('references') | list | length == 0
        fail_msg: a static Pod refers to the API again; something else manages {{ _refit_work.static_pods.path }}
        quiet: true

    # The others have stayed ready through the soak, as part of the node's health.
    - name: Verify that the Pods without a mirror Pod still run
      refit.k8s._static_pod_start:
        node: "{{ _refit_work.node }}"
        pods: "{{ _refit_awaited_pods }}"
        timeout: 0
      when: _refit_work.static_pods.has_unwatched_pods
