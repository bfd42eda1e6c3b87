---
scenario:
  test_sequence:
    - create
    - verify
    - destroy
verifier:
  options:
    # The lab is slow, so one run shows every failure.
    x: false
