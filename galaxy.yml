---
namespace: refit
name: k8s
version: 0.3.0
description: Moves live Kubernetes nodes to cgroup v2, containerd 2, static Pods without API references, and kube-proxy off IPVS.
readme: README.md
authors: [refit.k8s maintainers]
license: [GPL-3.0-or-later]
tags: [infrastructure, linux, kubernetes, containerd, migration]
# Galaxy demands an address. This one is reserved, and never resolves.
repository: https://unpublished.invalid/
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - collections
  - lab
  - molecule
  - pyproject.toml
  - refit-report
  - requirements-dev.txt
  - tests
  - tools
