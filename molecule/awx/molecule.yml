---
# Each test starts from what the one before it left.
scenario:
  test_sequence:
    - create
    - verify
    - destroy
