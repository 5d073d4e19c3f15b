version: 2
project_name: de-run

before:
  hooks:
    - bash scripts/completions.sh bin/completions

builds:
  - main: ./cmd/de-run
    env: [CGO_ENABLED=0]
    goos: [windows, darwin, linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ['-s -w -X main.version=v{{ .Version }}']

# An idle supervisor steps down for a higher version, so snapshots must sort by age.
snapshot:
  version_template: '{{ incpatch .Version }}-0.{{ .CommitTimestamp }}-{{ .ShortCommit }}'

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*
      - src: bin/completions/*
        dst: completions
        strip_parent: true

checksum:
  name_template: checksums.txt

# The archives are left in dist/. Nothing is uploaded.
release:
  disable: true
