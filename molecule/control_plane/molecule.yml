---
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${REFIT_LAB}/inventory.yml
        - --extra-vars=lab_start=up-kubeadm
scenario:
  test_sequence:
    - create
    - verify
    - destroy
