version: 2
project_name: slipway

env:
  - CGO_ENABLED=0
  # Without Go plugins the linker can drop unused methods, and the binary is a quarter smaller.
  - GOFLAGS=-trimpath -tags=kustomize_disable_go_plugin_support

before:
  hooks:
    - mkdir -p completions
    - sh -c 'go run ./cmd/slipway completion bash >completions/slipway.bash'
    - sh -c 'go run ./cmd/slipway completion zsh >completions/_slipway'
    - sh -c 'go run ./cmd/slipway completion fish >completions/slipway.fish'

builds:
  - main: ./cmd/slipway
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    ldflags: ["-s -w -X github.com/slipway-dev/slipway/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  # With no version in its name, an archive has a lasting address under releases/latest/download.
  - name_template: "slipway_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, CHANGELOG.md, completions/*, docs, examples]

checksum:
  name_template: checksums.txt

release:
  prerelease: auto
