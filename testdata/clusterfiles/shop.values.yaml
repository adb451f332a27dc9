worker: 192.0.2.20
