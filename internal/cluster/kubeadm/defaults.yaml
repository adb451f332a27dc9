# The lowest layer. It is checked like any other, and must hold for every supported release.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration:
  # The base image brings every system image, and a closed network has nowhere to pull from.
  imagePullPolicy: Never
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
nodeRegistration:
  imagePullPolicy: Never
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
certificatesDir: /etc/kubernetes/pki
# Far quicker to generate and to sign with than RSA.
encryptionAlgorithm: ECDSA-P256
apiServer:
  extraArgs:
    # A server that is told to stop first leaves the balancers and the Service, and only then refuses.
    - name: shutdown-delay-duration
      value: 2s
    # Otherwise open watches keep it from ending until kubelet kills it.
    - name: shutdown-watch-termination-grace-period
      value: 2s
controllerManager:
  extraArgs:
    # Each Node is created with its pod CIDR. This entry replaces the "true" that kubeadm
    # adds whenever a pod subnet is set.
    - name: allocate-node-cidrs
      value: "false"
    # At the usual 20 requests a second, starting the controllers alone takes five seconds.
    - name: kube-api-qps
      value: "200"
    - name: kube-api-burst
      value: "300"
    # The first try comes before the API server is up, and the usual wait for the second is 2 to 4 s.
    - name: leader-elect-retry-period
      value: 500ms
scheduler:
  extraArgs:
    - name: leader-elect-retry-period
      value: 500ms
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
# The host's own file may name a loopback resolver, which in a pod is the pod.
resolvConf: /etc/slipway/resolv.conf
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
# In nftables mode, node ports would otherwise answer only on the node's primary address.
nodePortAddresses: [0.0.0.0/0, "::/0"]
