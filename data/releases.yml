---
# Upstream facts. Versions are quoted so that 1.30 stays 1.30.
containerd:
  # Source: RELEASES.md in containerd/containerd.
  default_version: "2.3.7"
  url: https://github.com/containerd/containerd/releases/download/v{version}
  # The lines that can be a target, with the highest config version that each reads.
  target_lines: {"2.0": 3, "2.1": 3, "2.2": 3, "2.3": 4, "2.4": 4}
  # Earlier patches hang the shims that they inherit. Before 2.0.6, `config dump` also skips the migration on which the proof rests.
  oldest_patches: {"2.0": "2.0.6", "2.1": "2.1.2"}
  # 2.4.0 came on 2026-09-16, and has eight months.
  end_of_life: {"2.0": "2027-03-31", "2.1": "2026-07-03", "2.2": "2026-11-06", "2.3": "2028-04-30", "2.4": "2027-05-15"}
  # The first release of each line with the fix. A line that is not named never got it. Source: the advisories.
  security_fixes:
    CVE-2026-53495: ["2.0.12", "2.2.8", "2.3.5", "2.4.0"]
    CVE-2026-53493: ["2.0.13", "2.2.9", "2.3.6", "2.4.1"]
  # One minor at a time, or from one long-term line to the next.
  supported_upgrades:
    "1.5": ["1.6"]
    "1.6": ["1.7", "2.0"]
    "1.7": ["2.0", "2.3"]
    "2.0": ["2.1"]
    "2.1": ["2.2"]
    "2.2": ["2.3"]
    "2.3": ["2.4"]
  # The release of each line that a path goes through.
  stops: ["1.6.39", "1.7.36", "2.0.13", "2.1.9", "2.2.9", "2.3.7"]
  # Upstream has published no static build of these.
  only_dynamic: ["1.6.39"]
  # These fail to load CRI when registry.mirrors is set.
  broken_with_mirrors: ["2.2.0", "2.2.1"]
  # Their default AppArmor profile names ABI 3.0 whether the node has it or not (containerd pulls 12864 and 13268).
  need_apparmor_3: ["2.1.7", "2.2.2", "2.2.3"]
  # From this line on, an import may have a lower config version than the main file, and no higher one (containerd pull 12891).
  migrates_each_file_alone: "2.3"
  # The oldest glibc that the dynamic build runs on.
  glibc: {"1.6": "2.31", "1.7": "2.31", "2.0": "2.31", "2.1": "2.35", "2.2": "2.35", "2.3": "2.35", "2.4": "2.35"}
  architectures: {x86_64: amd64, aarch64: arm64, ppc64le: ppc64le, riscv64: riscv64, s390x: s390x}
  pause_images:
    "2.0": registry.k8s.io/pause:3.10
    "2.1": registry.k8s.io/pause:3.10
    "2.2": registry.k8s.io/pause:3.10.1
    newer: registry.k8s.io/pause:3.10.2
  pause_images_of_1x: {"1.5": "k8s.gcr.io/pause:3.5", "1.6": "registry.k8s.io/pause:3.6", "1.7": "registry.k8s.io/pause:3.8"}
  # Provisional: planned for this release in KEP-4033.
  kubelet_without_1x: "1.38"
  cni_bin_dir: /opt/cni/bin
  # From this line on, a pull takes a config_path with several folders for one folder.
  pulls_by_transfer_service: "2.1"
  # By default that service unpacks for no others (containerd issue 11606).
  transfer_service_snapshotters: [overlayfs, erofs]
  # From this release on, certs.d is read even if no config_path names it.
  default_config_path: "2.2.2"
  # What the daemon reports having seen in use, and 2.x cannot do.
  blocking_deprecations:
    - pull-schema-1-image
    - cri-api-v1alpha2
    - aufs-snapshotter
    - go-plugin-library
    - restart-logpath
runc:
  url: https://github.com/opencontainers/runc/releases/download/v{version}
  # containerd 2 asks runc for its features, which older ones cannot tell.
  needed: "1.1.0"
  # From this release on, the same CPU request gives another weight on cgroup v2 (runc issue 4896).
  new_cpu_weights: "1.3.2"
  # By containerd's line. Source: script/setup/runc-version in containerd/containerd.
  advised: {"2.0": "1.3.6", "2.1": "1.3.6", "2.2": "1.3.6", "2.3": "1.4.3", "2.4": "1.5.1"}
cgroup:
  # Source: docs/cgroup-v2.md in opencontainers/runc.
  kernel: {floor: "4.15", advised: "5.8"}
  systemd: {floor: "230", advised: "244"}
  systemd_without_v1: "258"
  kubelet_fails_on_v1: "1.35"
  kubelet_with_single_process_oom_kill: "1.32"
  # What the lab has really booted.
  booted: [[debian, debian-grub]]
  # Source: the cgroups page of kubernetes/website. The first release of each line that reads v2 limits; the last holds for all other lines.
  openjdk: {safe_from: ["8.0.372", "11.0.16", "15"]}
  openj9: {safe_from: ["8.0.382", "11.0.20", "17.0.8"]}
  # Source: JDK-8349988. Updates of older lines have the fix too, but which ones is not confirmed.
  kernel_with_short_proc_cgroups: "6.12"
  openjdk_without_proc_cgroups: {safe_from: ["25"]}
  image_hints:
    - {name: Node.js, image: "(?<!calico/)node", safe_from: ["18.18", "20.3"]}
    - {name: .NET, image: "dotnet/(?:core/)?(?:aspnet|runtime|sdk)", safe_from: ["6"]}
    - {name: cAdvisor, image: cadvisor, safe_from: ["0.43"]}
  other_ways_of_booting:
    container: the node is a container, and has its host's hierarchy. Move the host to cgroup v2
    ostree: the node boots by ostree. Run `rpm-ostree kargs --append=ARGUMENT`, delete the v1 arguments the same way, and reboot
    flatcar: the node runs Flatcar. Remove the v1 arguments from grub.cfg on the OEM partition, and 10-use-cgroupfs.conf from containerd.service.d, and reboot
    transactional: the node's root is transactional. Add ARGUMENT to /etc/default/grub, run `transactional-update grub.cfg`, and reboot
    unified-image: the node boots a unified kernel image. Add ARGUMENT to /etc/kernel/cmdline, build and sign the image again, and reboot
    zipl: the node boots by zipl. Add ARGUMENT with `grubby --update-kernel=ALL` or in /etc/zipl.conf, remove the v1 arguments, run `zipl`, and reboot
    pxe: the node boots by PXE, or its kernel is loaded directly. Add ARGUMENT where its command line comes from, and reboot
    unknown: the bootloader is none that refit knows. Add ARGUMENT to the kernel's command line, and reboot
nftables:
  kernel: "5.13"
  kube_proxy: "1.31"
  nft: "1.0.1"
  # Sets written by this nft crash the older one in kube-proxy's image.
  nft_too_new: "1.1.3"
  # Before this kernel, packets outside the TCP window are marked invalid.
  kernel_with_liberal_tcp: "6.1"
  # An older Felix takes nftablesMode Auto for Disabled.
  calico_with_auto: "3.32.0"
