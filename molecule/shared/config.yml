---
# The lab's sandbox sets REFIT_LAB, and ends whatever a scenario leaves running. It reads a scenario's `platforms` itself.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${REFIT_LAB}/inventory.yml
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
# In most scenarios each test starts from what the one before it left.
scenario:
  test_sequence:
    - create
    - verify
    - destroy
verifier:
  name: testinfra
  options:
    v: true
    x: true
    capture: tee-sys
    durations: "0"
