site: north
images: [labring/kubernetes:v1.34.3, labring/calico:v3.28.1]
login: {user: ops}
machines:
  master: ["192.0.2.10:22", "192.0.2.11:22", "192.0.2.12:22"]
  node: ["192.0.2.20:2222"]
