# Run by hack/dist, which sets DIST_VERSION and writes bin/share.
version: 2
project_name: slipway

snapshot:
  version_template: "{{ .Env.DIST_VERSION }}"

builds:
  - main: ./cmd/slipway
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info: &root {owner: root, group: root}
    files:
      - {src: LICENSE, info: *root}
      - {src: README.md, info: *root}
      - {src: CHANGELOG.md, info: *root}
      - {src: Clusterfile.example.yaml, info: *root}
      - {src: docs, info: *root}
      - {src: bin/share/completions, dst: completions, info: *root}
      - {src: bin/share/man, dst: man, info: *root}

nfpms:
  - formats: [deb]
    maintainer: Slipway maintainers
    section: admin
    priority: optional
    license: Apache-2.0
    description: |-
      Kubernetes installer for SSH hosts and local containers
      Slipway turns one Clusterfile into a running Kubernetes cluster. It needs
      no internet, and is safe to run again at any moment.
    recommends: [ca-certificates]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/slipway/copyright}
      - {src: Clusterfile.example.yaml, dst: /usr/share/doc/slipway/examples/Clusterfile}
      - {src: bin/share/completions/slipway.bash, dst: /usr/share/bash-completion/completions/slipway}
      - {src: bin/share/completions/slipway.zsh, dst: /usr/share/zsh/vendor-completions/_slipway}
      - {src: bin/share/completions/slipway.fish, dst: /usr/share/fish/vendor_completions.d/slipway.fish}
      - {src: bin/share/man/*.1.gz, dst: /usr/share/man/man1/}

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
