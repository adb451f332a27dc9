version: 0.1
log:
  level: warn
  accesslog: {disabled: true}
storage:
  filesystem: {rootdirectory: /var/lib/slipway/registry}
  maintenance:
    readonly: {enabled: true}
    uploadpurging: {enabled: false}
http:
  addr: "@ADDRESS@"
  # It signs the state of uploads, of which there are none.
  secret: unused
  tls:
    certificate: /var/lib/slipway/registry/tls.crt
    key: /run/slipway-registry/tls.key
    minimumtls: tls1.2
    clientcas: [/var/lib/slipway/registry/ca.crt]
