---
version: 3
images:
  base_image:
    name: rockylinux:9
dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  # The last release that reaches nodes with Python 3.6, such as RHEL 8.
  ansible_core:
    package_pip: ansible-core>=2.16,<2.17
  ansible_runner:
    package_pip: ansible-runner
  python: ../requirements.txt
  system:
    - openssh-clients
    # ansible-core 2.16 needs it for a password.
    - sshpass
