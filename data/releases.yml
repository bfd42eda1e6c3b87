---
# Upstream facts. Versions are quoted so that 1.30 stays 1.30.
containerd:
  # Source: RELEASES.md in containerd/containerd.
  default_version: "2.3.4"
  url: https://github.com/containerd/containerd/releases/download/v{version}
  # Lines whose removed and moved settings are listed below.
  target_lines: ["2.0", "2.1", "2.2", "2.3"]
  supported_upgrades:
    "1.6": ["2.0"]
    "1.7": ["2.0", "2.3"]
  # These fail to load CRI when registry.mirrors is set.
  broken_with_mirrors: ["2.2.0", "2.2.1"]
  # The oldest glibc that the dynamic build runs on.
  glibc: {"2.0": "2.31", "2.1": "2.35", "2.2": "2.35", "2.3": "2.35"}
  architectures: {x86_64: amd64, aarch64: arm64, ppc64le: ppc64le, riscv64: riscv64, s390x: s390x}
  pause_images:
    "2.0": registry.k8s.io/pause:3.10
    "2.1": registry.k8s.io/pause:3.10
    "2.2": registry.k8s.io/pause:3.10.1
    newer: registry.k8s.io/pause:3.10.2
  # Provisional: planned for this release in KEP-4033.
  kubelet_without_1x: "1.38"
  cni_bin_dir: /opt/cni/bin
  removed_runtimes: [io.containerd.runtime.v1.linux, io.containerd.runc.v1]
  # Relative to the CRI plugin's table; * stands for any name.
  removed_settings:
    - systemd_cgroup
    - disable_cgroup
    - containerd.no_pivot
    - containerd.default_runtime.runtime_type
    - containerd.untrusted_workload_runtime.runtime_type
    - containerd.runtimes.*.runtime_root
    - containerd.runtimes.*.runtime_engine
    - containerd.runtimes.*.options.CriuPath
    - registry.configs.*.tls.*
  # 2.x drops these from a file that declares no runtime.
  lost_without_runtimes: [snapshotter, discard_unpacked_layers, disable_snapshot_annotations]
cgroup:
  # Source: docs/cgroup-v2.md in opencontainers/runc.
  kernel: {floor: "4.15", advised: "5.8"}
  systemd: {floor: "230", advised: "244"}
  systemd_without_v1: "258"
  kubelet_fails_on_v1: "1.35"
nftables:
  kernel: "5.13"
  kube_proxy: "1.31"
  nft: "1.0.1"
  # Sets written by this nft crash the older one in kube-proxy's image.
  nft_too_new: "1.1.3"
  # Before this kernel, packets outside the TCP window are marked invalid.
  kernel_with_liberal_tcp: "6.1"
