---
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
