apiVersion: slipway/v1
kind: Cluster
metadata: {name: rack}
spec:
  image: kubernetes:v1.34.3
  ssh:
    sudoPasswd: s3cret
    hostKeys: SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=
    strictHostKeys: true
    bastion:
      - "me@corp@[2001:db8::1]:2222"
      - {host: Jump_2, user: ops, passwd: s3cret, pkPasswd: s3cret, pk: ~/jump}
  network: {podSubnet: "fd00:1::/56,10.244.0.0/16", serviceSubnet: "fd00:2::/112,10.96.0.0/12", encapsulation: vxlan}
  api: {endpoint: "2001:DB8::5"}
  firewall: open
  swap: off
  sysctls: {vm.max_map_count: 262144, net.ipv4.conf.eth0/7.rp_filter: 0, net.ipv4.ip_forward: 1}
  kernelModules: [nvme-tcp]
  disableChecksumOffload: true
  hostAliases: [{ip: 192.0.2.50, hostnames: [nas, nas.example.com]}]
  skipChecks: [clock, machine-id]
  containerRuntime:
    dataRoot: /data/containerd/
    sandboxImage: images.example.com/pause:3
    config: |
      [debug]
      level = "warn"
  registries:
    - {host: "Images.example.com:5000", ip: 192.0.2.60, skipVerify: true, mirrors: "https://m.example.com/v2", username: ci, password: s3cret}
    - {host: "2001:db8::60", plainHTTP: true}
  hosts:
    - roles: [master]
      ips: [192.0.2.10-192.0.2.11]
      names: [Alpha, beta.example.com]
      nodeIPs: ["198.51.100.1-198.51.100.2, 2001:db8:1::1-2001:db8:1::2"]
      kubeletExtraArgs: {max-pods: 50}
      sysctls: {vm/max_map_count: 1}
    - roles: [node]
      ips: [192.0.2.20, "192.0.2.21:22"]
      ssh: {user: ops, port: 2200, pk: ~/own, bastion: [], sudoPasswdEnv: SUDO}
