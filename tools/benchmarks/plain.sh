#!/usr/bin/env bash
# The four migrations of one lab node, with no check, backup or way back. It borrows the second DaemonSet that refit has made.
set -eu
config=$1 host=$2 node=$3 address=$4
on_node() { ssh -F "$config" "$host" "$@"; }
token=$(kubectl --namespace kube-system get secret agent --output 'jsonpath={.data.token}')
boot=$(on_node cat /proc/sys/kernel/random/boot_id)

kubectl drain "$node" --ignore-daemonsets
kubectl label node "$node" refit.k8s/kube-proxy=none --overwrite
kubectl --namespace kube-system wait --for=delete pods --selector k8s-app=kube-proxy --field-selector "spec.nodeName=$node" --timeout=10m

# ssh exits with 255 if the node goes down before it answers.
on_node sudo sh -e <<END || [ $? = 255 ]
systemctl stop kubelet
tar -xzf /root/containerd.tar.gz -C /usr/local
sed 's,/usr/bin/containerd,/usr/local/bin/containerd,' /lib/systemd/system/containerd.service >/etc/systemd/system/containerd.service
sed -i 's/SystemdCgroup = false/SystemdCgroup = true/; /max_container_log/a sandbox_image = "registry.k8s.io/pause:3.6"' /etc/containerd/config.toml
sed -i 's/cgroupDriver: cgroupfs/cgroupDriver: systemd/' /var/lib/kubelet/config.yaml
mkdir -p /srv/credentials /srv/settings
echo $token | base64 -d >/srv/credentials/token
printf interval=30 >/srv/settings/agent.conf
sed -i '/^  volumes:/,\$d' /etc/kubernetes/manifests/agent.yaml
echo '  volumes: [{name: credentials, hostPath: {path: /srv/credentials}}, {name: settings, hostPath: {path: /srv/settings}}]' >>/etc/kubernetes/manifests/agent.yaml
echo net.ipv4.ip_forward=1 >/etc/sysctl.d/forward.conf
sed -i 's/hierarchy=0/hierarchy=1/' /etc/default/grub
update-grub
systemctl --no-block reboot
END

until [ "$(kubectl get node "$node" --output 'jsonpath={.status.nodeInfo.bootID}')" != "$boot" ]; do sleep 1; done
kubectl label node "$node" refit.k8s/kube-proxy=nftables --overwrite
kubectl wait --for=condition=Ready "node/$node" --timeout=10m
until curl --silent --noproxy '*' --max-time 2 "http://$address:30080"; do sleep 1; done
kubectl uncordon "$node"
