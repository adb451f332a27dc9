version: "2"

run:
  build-tags: [e2e, full, latest]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - noctx
    - revive
    - unparam
  exclusions:
    # Errors from printing, closing and removing leftovers have no useful answer.
    presets: [std-error-handling]
  settings:
    misspell:
      # The tests misspell these on purpose.
      ignore-rules: [contianer, netwrok, nmae]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
