---
# The lab's sandbox sets REFIT_LAB, and ends whatever a scenario leaves running.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${REFIT_LAB}/inventory.yml
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  options:
    v: true
    x: true
    capture: tee-sys
    durations: "0"
