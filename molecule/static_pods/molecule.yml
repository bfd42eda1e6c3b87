---
platforms:
  - {name: vm1, kind: fleet, kubernetes: 1.34.3}
verifier:
  options:
    # The lab is slow, so one run shows every failure.
    x: false
