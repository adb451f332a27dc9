# The usual folder cannot be made on this host.
spec:
  volumes:
    - name: flexvolume-dir
      hostPath:
        path: /var/lib/slipway/flexvolume
        type: DirectoryOrCreate
