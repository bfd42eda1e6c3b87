---
# The first node takes the trial entry through real GRUB.
platforms:
  - {name: vm1, kind: qemu, kubernetes: 1.34.3}
  - {name: vm2, kind: fleet, kubernetes: 1.34.3}
scenario:
  test_sequence:
    - create
    - verify before
    - converge
    - verify migrated
    - idempotence
    - side_effect
    - verify rolled_back
    - destroy
