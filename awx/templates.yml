---
# The job templates, the workflow and the schedule that load.yml creates.
awx_questions:
  migrations:
    variable: refit_migrations
    question_name: Migrations
    type: multiselect
    choices: [cgroup, containerd, static_pods, kube_proxy]
    default: "cgroup\ncontainerd\nstatic_pods\nkube_proxy"
    required: true
  target_kubernetes:
    variable: refit_target_kubernetes
    question_name: The Kubernetes version to be ready for
    type: text
    required: false
  containerd_version:
    variable: refit_containerd_version
    question_name: containerd version
    question_description: Empty for the newest long-term release that refit knows.
    type: text
    required: false
  kube_proxy_mode:
    variable: refit_kube_proxy_mode
    question_name: kube-proxy mode
    type: multiplechoice
    choices: [auto, nftables, iptables, ipvs]
    default: auto
    required: true
  batch_size:
    variable: refit_batch_size
    question_name: Nodes out of service at once
    question_description: A number or a percentage.
    type: text
    default: "1"
    required: true
  pacing:
    variable: refit_pacing
    question_name: Pacing
    question_description: In a window, a node starts as soon as there is room for it.
    type: multiplechoice
    choices: [batches, window]
    default: batches
    required: false
  leave_out:
    variable: refit_leave_out
    question_name: Leave out the nodes that are blocked or unreachable
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
    required: false
  stop_after_canaries:
    variable: refit_stop_after_canaries
    question_name: Stop after the canaries
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
    required: false
  waivers:
    variable: refit_waivers
    question_name: Waivers
    question_description: "One line each, as FINDING: reason"
    type: textarea
    required: false
  fail_on_blockers:
    variable: refit_fail_on_blockers
    question_name: Fail if anything blocks, has come undone or could not be checked
    type: multiplechoice
    choices: ["false", "true"]
    required: false
  approved_plan:
    variable: refit_approved_plan
    question_name: The approved plan's fingerprint
    question_description: The workflow fills this in from its assessment.
    type: text
    required: false
  max_batches:
    variable: refit_max_batches
    question_name: Stop after this many batches
    type: text
    required: false
  deadline:
    variable: refit_deadline
    question_name: Start no node after
    question_description: A duration such as 3h30m, or a time with its zone.
    type: text
    required: false
  workflow_deadline:
    variable: k8s_refit_deadline
    question_name: Start no node after
    question_description: A duration such as 3h30m, which counts from the assessment, or a time with its zone.
    type: text
    required: false
  finish_by_deadline:
    variable: refit_finish_by_deadline
    question_name: Start only the nodes that are expected to end by the deadline
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
    required: false
  steer_pods:
    variable: refit_steer_pods
    question_name: Steer evicted Pods to finished nodes
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
    required: false
  max_restored:
    variable: refit_max_restored
    question_name: Go on after this many nodes have failed and been restored
    type: text
    required: false
  drain_timeout:
    variable: refit_drain_timeout
    question_name: The time for a node's Pods to leave
    question_description: Such as 20m. Empty for 10 minutes.
    type: text
    required: false
  take_over:
    variable: refit_take_over
    question_name: Take the lock from this dead run
    type: text
    required: false
  prune_backups:
    variable: refit_prune_backups
    question_name: Delete the backups, and with them the way back
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
    required: true

awx_job_templates:
  assess:
    questions: [migrations, target_kubernetes, containerd_version, kube_proxy_mode, batch_size, pacing, leave_out, waivers, fail_on_blockers]
    extra_vars:
      refit_deadline: !unsafe "{{ k8s_refit_deadline | default('') }}"
  stage:
    questions: [migrations, containerd_version, kube_proxy_mode, leave_out, waivers]
  migrate:
    questions:
      - migrations
      - containerd_version
      - kube_proxy_mode
      - batch_size
      - pacing
      - leave_out
      - waivers
      - approved_plan
      - stop_after_canaries
      - max_batches
      - deadline
      - finish_by_deadline
      - max_restored
      - steer_pods
      - drain_timeout
      - take_over
    extra_vars:
      refit_approved_plan: !unsafe "{{ k8s_refit_assess.fingerprint | default('') }}"
      refit_deadline: !unsafe "{{ k8s_refit_assess.deadline | default('') }}"
  rollback:
    questions: [migrations, batch_size, pacing, waivers, max_batches, deadline, drain_timeout, take_over]
  finalize:
    questions: [migrations, kube_proxy_mode, batch_size, prune_backups]
  status:
    questions: []

# AWX hands these answers to every job, where they overrule the templates' own. So the deadline goes through assess, which fixes its moment.
awx_workflow_questions:
  - migrations
  - target_kubernetes
  - containerd_version
  - kube_proxy_mode
  - batch_size
  - pacing
  - leave_out
  - waivers
  - workflow_deadline
  - finish_by_deadline
  - max_restored
  - steer_pods
  - drain_timeout

# AWX takes only answers to the template's survey here.
awx_schedule:
  name: nightly check
  template: assess
  rrule: DTSTART:20260101T030000Z RRULE:FREQ=DAILY;INTERVAL=1
  extra_data: {refit_fail_on_blockers: "true"}

# Each step follows the success of the one before it.
awx_workflow:
  - {identifier: assess, template: assess}
  - {identifier: stage, template: stage}
  - {identifier: approve-plan, approval: The assess job's log has the plan and its fingerprint. Approve to migrate the canaries.}
  - {identifier: canary, template: migrate, extra_data: {refit_stop_after_canaries: "true"}}
  - {identifier: approve-fleet, approval: Judge the canaries. Approve to migrate the other nodes.}
  - {identifier: fleet, template: migrate}
  - {identifier: approve-finalize, approval: Approve if the fleet job's outcome is completed. finalize restarts kube-proxy on each node.}
  - {identifier: finalize, template: finalize}
