---
# Each part runs only where its variable is set. docs/hooks.md lists the variables.
- name: Hold the roll while the chosen alerts fire
  when: hook_prometheus_url is defined
  delegate_to: localhost
  become: false
  vars:
    firing: >-
      {{ hook_alerts.json.data.alerts | selectattr('state', 'eq', 'firing') | map(attribute='labels.alertname')
      | select('in', hook_blocking_alerts) | unique | list if hook_alerts.status == 200 else ['Prometheus does not answer'] }}
  block:
    - name: Check that the alerts are a list
      ansible.builtin.assert:
        that: hook_blocking_alerts is defined and hook_blocking_alerts is sequence and hook_blocking_alerts is not string
        fail_msg: Set hook_blocking_alerts to a list of alert names.
        quiet: true

    # A Prometheus that does not answer holds the roll too, since nobody knows what fires.
    - name: Wait until none of them fires
      ansible.builtin.uri:
        url: "{{ hook_prometheus_url }}/api/v1/alerts"
      register: hook_alerts
      until: firing | length == 0
      retries: "{{ hook_gate_tries | default(120) }}"
      delay: "{{ hook_gate_delay | default(15) }}"
      ignore_errors: true

    - name: Stop the roll if they still fire
      ansible.builtin.fail:
        msg: "the roll is held: {{ firing | join(', ') }}"
      when: firing | length > 0

- name: Silence the node's alerts
  when: hook_alertmanager_url is defined
  delegate_to: localhost
  become: false
  ansible.builtin.uri:
    url: "{{ hook_alertmanager_url }}/api/v2/silences"
    method: POST
    body_format: json
    body:
      matchers:
        - {name: "{{ hook_node_label | default('node') }}", value: "{{ node_name ~ '' }}", isRegex: false}
      startsAt: "{{ '%Y-%m-%dT%H:%M:%SZ' | strftime(utc=true) }}"
      # It runs out by itself if the controller dies.
      endsAt: "{{ '%Y-%m-%dT%H:%M:%SZ' | strftime(now().timestamp() + 60 * hook_silence_minutes | default(60) | int, utc=true) }}"
      createdBy: refit.k8s
      comment: "refit is changing {{ node_name }}"
