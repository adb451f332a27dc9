apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 192.0.2.7
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  imagePullPolicy: Never
  kubeletExtraArgs:
    - name: v
      value: "2"
    - name: node-ip
      value: 192.0.2.7
  name: worker
  taints: []
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
imageRepository: images.example.com/k8s
kubernetesVersion: v1.34.3
networking:
  dnsDomain: cluster.local
  podSubnet: 100.64.0.0/14
  serviceSubnet: 10.96.0.0/22
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
resolvConf: /etc/slipway/resolv.conf
