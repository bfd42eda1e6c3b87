---
# containerd's config keys. Sources: cmd/containerd/server/config, plugins/cri and RELEASES.md in containerd/containerd.
# A key's parts are separated by spaces. CRI, RUNTIME and IMAGES are the three CRI plugins, and * stands for any name.

# The kind of each plugin that a file without a version calls by its short name. All others are grpc.v1.
short_names:
  cgroups: monitor.v1
  linux: runtime.v1
  task: runtime.v2
  scheduler: gc.v1
  bolt: metadata.v1
  opt: internal.v1
  restart: internal.v1
  tracing: internal.v1
  otlp: tracing.processor.v1
  aufs: snapshotter.v1
  btrfs: snapshotter.v1
  devmapper: snapshotter.v1
  native: snapshotter.v1
  overlayfs: snapshotter.v1
  zfs: snapshotter.v1
# By the version that they lead to. The first that fits a key counts.
moves:
  3:
    CRI sandbox_image: IMAGES pinned_images sandbox
    CRI registry: IMAGES registry
    CRI image_decryption: IMAGES image_decryption
    CRI max_concurrent_downloads: IMAGES max_concurrent_downloads
    CRI image_pull_progress_timeout: IMAGES image_pull_progress_timeout
    CRI image_pull_with_sync_fs: IMAGES image_pull_with_sync_fs
    CRI stats_collect_period: IMAGES stats_collect_period
    CRI containerd snapshotter: IMAGES snapshotter
    CRI containerd disable_snapshot_annotations: IMAGES disable_snapshot_annotations
    CRI containerd discard_unpacked_layers: IMAGES discard_unpacked_layers
    CRI containerd runtimes * sandbox_mode: RUNTIME containerd runtimes * sandboxer
    CRI disable_tcp_service: CRI disable_tcp_service
    CRI stream_server_address: CRI stream_server_address
    CRI stream_server_port: CRI stream_server_port
    CRI stream_idle_timeout: CRI stream_idle_timeout
    CRI enable_tls_streaming: CRI enable_tls_streaming
    CRI x509_key_pair_streaming: CRI x509_key_pair_streaming
    CRI: RUNTIME
    io.containerd.monitor.v1.cgroups: io.containerd.monitor.task.v1.cgroups
    io.containerd.internal.v1.restart: io.containerd.monitor.container.v1.restart
  4:
    grpc tcp_address: io.containerd.server.v1.grpc-tcp address
    grpc tcp_tls_ca: io.containerd.server.v1.grpc-tcp tls_ca
    grpc tcp_tls_cert: io.containerd.server.v1.grpc-tcp tls_cert
    grpc tcp_tls_key: io.containerd.server.v1.grpc-tcp tls_key
    grpc tcp_tls_common_name: io.containerd.server.v1.grpc-tcp tls_common_name
    grpc: io.containerd.server.v1.grpc
    ttrpc: io.containerd.server.v1.ttrpc
    debug address: io.containerd.server.v1.debug address
    debug uid: io.containerd.server.v1.debug uid
    debug gid: io.containerd.server.v1.debug gid
    metrics address: io.containerd.server.v1.metrics address
    metrics grpc_histogram: io.containerd.metrics.v1.grpc-prometheus grpc_histogram
# 2.x has no place for these. One that holds a value is a loss.
removed:
  - plugin_dir
  - CRI disable_cgroup
  - CRI containerd runtimes * options CriuPath
# 2.x drops these from a file that declares no runtime.
lost_without_runtimes: [snapshotter, discard_unpacked_layers, disable_snapshot_annotations]
# Off by default in 1.x, and on in 2.x.
now_on: [enable_cdi, enable_unprivileged_ports, enable_unprivileged_icmp]
removed_runtimes: [io.containerd.runtime.v1.linux, io.containerd.runc.v1]
# They configure nothing once no handler or snapshotter uses them.
removed_plugins: [io.containerd.runtime.v1.linux, io.containerd.snapshotter.v1.aufs]
# 2.4 drops these. It has kept the registries' credentials (containerd issue 14176).
removed_in_2_4:
  - io.containerd.tracing.processor.v1.otlp endpoint
  - io.containerd.internal.v1.tracing service_name
  - io.containerd.internal.v1.tracing sampling_ratio
