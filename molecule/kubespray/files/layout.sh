#!/bin/sh
# Lays a joined node out as Kubespray 2.27 does with kube_reserved. /root/containerd.tar.gz holds containerd 1.7.
set -eu
tar -xzf /root/containerd.tar.gz -C /usr/local
mv /usr/bin/kubelet /usr/local/bin/
ctr oci spec >/etc/containerd/cri-base.json
cat >/etc/containerd/config.toml <<'END'
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
oom_score = 0

[grpc]
  max_recv_message_size = 16777216

[plugins]
  [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "registry.k8s.io/pause:3.6"
    enable_unprivileged_ports = false
    disable_hugetlb_controller = true
    [plugins."io.containerd.grpc.v1.cri".cni]
      bin_dir = "/usr/lib/cni"
    [plugins."io.containerd.grpc.v1.cri".containerd]
      default_runtime_name = "runc"
      snapshotter = "overlayfs"
      discard_unpacked_layers = true
      [plugins."io.containerd.grpc.v1.cri".containerd.runtimes]
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
          runtime_type = "io.containerd.runc.v2"
          runtime_engine = ""
          runtime_root = ""
          base_runtime_spec = "/etc/containerd/cri-base.json"

          [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
            systemdCgroup = true
            binaryName = "/usr/local/bin/runc"
    [plugins."io.containerd.grpc.v1.cri".registry]
      config_path = "/etc/containerd/certs.d"
END
cp /usr/sbin/runc /usr/local/bin/
cat >/etc/systemd/system/containerd.service <<'END'
[Service]
ExecStart=/usr/local/bin/containerd
Type=notify
Delegate=yes
KillMode=process
Restart=always
LimitNOFILE=65535
Slice=kube.slice

[Install]
WantedBy=multi-user.target
END
sed -e '/^cgroupDriver:/d' -e '/^containerRuntimeEndpoint:/d' /var/lib/kubelet/config.yaml >/etc/kubernetes/kubelet-config.yaml
cat >>/etc/kubernetes/kubelet-config.yaml <<'END'
cgroupDriver: systemd
containerRuntimeEndpoint : unix:///var/run/containerd/containerd.sock
kubeReservedCgroup: /kube.slice
END
cat >/etc/kubernetes/kubelet.env <<'END'
KUBE_LOG_LEVEL="--v=0"
KUBELET_ARGS="--config=/etc/kubernetes/kubelet-config.yaml \
--kubeconfig=/etc/kubernetes/kubelet.conf \
--runtime-cgroups=/kube.slice/containerd.service \
 --housekeeping-interval=2m"
PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin
END
rm -r /etc/systemd/system/kubelet.service.d
cat >/etc/systemd/system/kubelet.service <<'END'
[Unit]
After=containerd.service
Wants=containerd.service

[Service]
EnvironmentFile=-/etc/kubernetes/kubelet.env
ExecStartPre=/bin/mkdir -p /sys/fs/cgroup/cpuset/kube.slice
ExecStartPre=/bin/mkdir -p /sys/fs/cgroup/memory/kube.slice
ExecStart=/usr/local/bin/kubelet \
		$KUBE_LOG_LEVEL \
		$KUBELET_ARGS \
		$KUBELET_CLOUDPROVIDER
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
END
systemctl reenable containerd
