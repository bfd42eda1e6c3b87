---
- name: Post the failure to a webhook
  when: hook_webhook_url is defined
  delegate_to: localhost
  become: false
  # A webhook's URL is its password.
  no_log: true
  ansible.builtin.uri:
    url: "{{ hook_webhook_url }}"
    method: POST
    body_format: json
    body:
      text: "{{ failure.message }}"
      node: "{{ node_name }}"
      step: "{{ failure.step }}"
      state: "{{ failure.state }}"
    status_code: [200, 201, 202, 204]

- name: Let the failed node's alerts through
  ansible.builtin.import_tasks: end_silence.yml
