version: "2"

run:
  build-tags: [e2e, full, latest]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - noctx
    - revive
    - unparam
  exclusions:
    # Errors from printing, closing and removing leftovers have no useful answer.
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: (^|/)(internal/operations/guard/|internal/drivers/|internal/cluster/kube/|test/|pkg/processor/session_locks\.go)|_test\.go$
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(install\.Uninstall|etcd\.SetAside|etcd\.Founding\.Replace|volumecopy\.Disk\.Place|etcd\.Client\.Remove|kube\.API\.(Drain|DeleteObject|DeleteVolume|ReplaceVolume|DeleteNode|ForgetNode|ForgetPods)|backupfile\.Target\.Write|(infra|infradriver)\.Driver\.Remove)$
          msg: this destroys, so only package guard may call it
    misspell:
      # The tests misspell these on purpose.
      ignore-rules: [contianer, netwrok, nmae]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
