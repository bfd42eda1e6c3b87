---
# The silence is looked up, since another controller may have made it before the roll was resumed.
- name: End the node's silence
  when: hook_alertmanager_url is defined
  delegate_to: localhost
  become: false
  block:
    - name: List the silences
      ansible.builtin.uri:
        url: "{{ hook_alertmanager_url }}/api/v2/silences"
      register: hook_silences

    - name: Expire the node's own
      ansible.builtin.uri:
        url: "{{ hook_alertmanager_url }}/api/v2/silence/{{ item }}"
        method: DELETE
      loop: >-
        {{ hook_silences.json | default([]) | selectattr('createdBy', 'eq', 'refit.k8s') | rejectattr('status.state', 'eq', 'expired')
        | selectattr('comment', 'eq', 'refit is changing ' ~ node_name) | map(attribute='id') | list }}
