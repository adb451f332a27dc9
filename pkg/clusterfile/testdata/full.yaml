# Every field of the format.
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: full
spec:
  image:
    - kubernetes:v1.34.3
    - registry.example.com:5000/shop/web:1.0
  env:
    - K=a=b;c, $(d) 'e'
    - GREETING=Grüße
    - EMPTY=
  secretEnv:
    - name: TOKEN
    - name: DB_PASSWORD
      fromEnv: SHOP_DB_PASSWORD
    - name: LICENCE
      fromFile: /run/secrets/licence
  command:
    - kubectl apply -f manifests
  files:
    - from: /srv/motd
      to: /etc/motd
    - from: /srv/certs
      to: /etc/shop/
      mode: 0640
      scope: [master, 192.0.2.10-192.0.2.11, gpu=no]
  clusterRegistry:
    port: 5050
  storage: none
  containerRuntime:
    type: docker
    dockerArgs: [--log-level=warn]
  ssh:
    user: ops
    port: 2200
    pk: ~/.ssh/id_ed25519
    pkPasswd: open sesame
    passwd: 007123
  network:
    cni: none
    podSubnet: 10.244.0.0/16, FD00:10:244::/56
    serviceSubnet: 10.96.0.0/22,fd00:10:96::/112
  api:
    listenAddress: 0.0.0.0
    port: 16443
    vip: 10.200.0.1
    certSANs: [api.example.com, "*.example.org", 192.0.2.1]
    storeAdminConf: true
  pki:
    validity: 365d
  engine:
    subnet: 172.30.5.0/24
    plainHTTP: ["registry.example.com:5000"]
    maxParallelDownloads: 5
    cache: false
    build:
      from: debian:13
      aptMirror: http://mirror.example.com/debian
  hosts:
    - roles: [control-plane, worker]
      container:
        fqdn: api.example.com
    - roles: [node]
      container:
        count: 2
        cpus: 1.5
        memory: 2Gi
        image: example/node:1
        hostname: web
        fqdn: web.example.com
        ports: ["8080:80", "[::1]:5353:53/udp"]
        mounts: ["/srv/data:/data:ro"]
        autoRemove: true
      labels:
        version: 1.10
        gpu: no
        example.com/ssd: true
        node-role.kubernetes.io/web: ""
      taints: ["dedicated=web:NoSchedule", "spot:NoExecute"]
      env: [GREETING=hello]
    - roles: [node]
      container:
        count: 0
    - roles: [node]
      ips:
        - 192.0.2.10-192.0.2.11
        - "[2001:db8::1]:22"
    - roles: [node]
      ips: [Worker.Example.com]
      gpu: nvidia
      ssh:
        user: admin
        passwdEnv: ADMIN_PASSWORD
---
apiVersion: slipway/v1
kind: Config
metadata:
  name: values
spec:
  path: charts/web/values.yaml
  match: registry.example.com:5000/shop/web:1.0
  strategy: merge
  data: |
    replicas: 3
    greeting: Grüße
---
apiVersion: slipway/v1
kind: Plugin
metadata:
  name: folders
spec:
  type: SHELL
  action: [pre-init-host, post-clean-host]
  scope: node
  data: |
    mkdir -p /srv/shop
    echo "$GREETING" >/srv/shop/greeting
