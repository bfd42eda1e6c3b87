---
- name: Load refit's job templates, workflow and schedule into AWX
  hosts: localhost
  gather_facts: false
  vars_files: [templates.yml]
  vars:
    awx_prefix: refit
    awx_forks: 20
    awx_nightly_answers: {}
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that: lookup('ansible.builtin.vars', item, default='') | length > 0
        fail_msg: Set {{ item }}; docs/awx.md says what it is.
        quiet: true
      loop: [awx_organization, awx_project, awx_inventory, awx_credentials, awx_execution_environment]

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ awx_prefix }} {{ item }}"
        organization: "{{ awx_organization }}"
        project: "{{ awx_project }}"
        playbook: playbooks/{{ item }}.yml
        inventory: "{{ awx_inventory }}"
        credentials: "{{ awx_credentials }}"
        execution_environment: "{{ awx_execution_environment }}"
        extra_vars: "{{ awx_job_templates[item].extra_vars | default({}) }}"
        forks: "{{ awx_forks }}"
        job_slice_count: 1
        ask_limit_on_launch: true
        ask_job_type_on_launch: true
        ask_diff_mode_on_launch: true
        survey_enabled: "{{ questions | length > 0 }}"
        # AWX refuses a survey without a question.
        survey_spec: "{{ {'name': '', 'description': '', 'spec': questions} if questions else omit }}"
      vars:
        questions: "{{ awx_job_templates[item].questions | map('extract', awx_questions) | list }}"
      loop: "{{ awx_job_templates | list }}"

    # Without `enabled`, a schedule that someone has turned off stays off.
    - name: Create the schedule
      awx.awx.schedule:
        name: "{{ awx_prefix }} {{ awx_schedule.name }}"
        organization: "{{ awx_organization }}"
        unified_job_template: "{{ awx_prefix }} {{ awx_schedule.template }}"
        rrule: "{{ awx_schedule.rrule }}"
        extra_data: "{{ awx_nightly_answers | combine(awx_schedule.extra_data) }}"

    - name: Create the workflow
      awx.awx.workflow_job_template:
        name: "{{ awx_prefix }}"
        organization: "{{ awx_organization }}"
        survey_enabled: true
        survey_spec:
          name: ""
          description: ""
          spec: "{{ awx_workflow_questions | map('extract', awx_questions) | list }}"

    - name: Create the workflow's steps
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ awx_prefix }}"
        organization: "{{ awx_organization }}"
        lookup_organization: "{{ awx_organization }}"
        identifier: "{{ item.identifier }}"
        unified_job_template: "{{ awx_prefix ~ ' ' ~ item.template if 'template' in item else omit }}"
        approval_node: "{{ {'name': item.identifier, 'description': item.approval, 'timeout': 0} if 'approval' in item else omit }}"
        extra_data: "{{ item.extra_data | default(omit) }}"
      loop: "{{ awx_workflow }}"

    # Given an approval too, the module would ask AWX for the successors of the approval's template, which has none.
    - name: Chain the steps
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ awx_prefix }}"
        organization: "{{ awx_organization }}"
        identifier: "{{ item.identifier }}"
        success_nodes: "{{ [] if ansible_loop.last else [ansible_loop.nextitem.identifier] }}"
      loop: "{{ awx_workflow }}"
      loop_control:
        extended: true
