version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    gocritic:
      disabled-checks: [mapKey] # Tests use keys with stray spaces on purpose.
    misspell:
      mode: restricted
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T"}]
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnMethods]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
    # Imports point down the layers: cli, the domain packages, the adapters, the leaves.
    depguard:
      rules:
        only-cli-knows-the-sandbox:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/sandbox/**"]
          deny:
            - {pkg: github.com/slipway-dev/slipway/internal/sandbox, desc: the product reaches the sandbox only through endpoints}
            - {pkg: github.com/slipway-dev/slipway/internal/cli, desc: nothing is above cli}
        only-cli-prints:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/ui/**", "!**/internal/top/**"]
          deny:
            - {pkg: github.com/slipway-dev/slipway/internal/ui, desc: return values and let cli print them}
            - {pkg: github.com/spf13/cobra, desc: flags belong to cli}
        no-subprocess:
          files: ["**/internal/**", "!**/internal/sandbox/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: slipway needs no other program}
        sandbox-is-independent:
          files: ["**/internal/sandbox/**"]
          list-mode: lax
          allow: [github.com/slipway-dev/slipway/internal/sandbox, github.com/slipway-dev/slipway/internal/testkit]
          deny:
            - {pkg: github.com/slipway-dev/slipway/internal/, desc: the sandbox must not share the product's mistakes}
        adapters:
          files: ["**/internal/gcp/**", "**/internal/kube/**", "**/internal/helm/**", "**/internal/image/**", "**/internal/ui/**"]
          list-mode: lax
          allow:
            - github.com/slipway-dev/slipway/internal/kube
            - github.com/slipway-dev/slipway/internal/manifest
            - github.com/slipway-dev/slipway/internal/plan
            - github.com/slipway-dev/slipway/internal/spec
            - github.com/slipway-dev/slipway/internal/suggest
            - github.com/slipway-dev/slipway/internal/trust
            - github.com/slipway-dev/slipway/internal/words
            - github.com/slipway-dev/slipway/internal/testkit
            - github.com/slipway-dev/slipway/internal/trace
            - github.com/slipway-dev/slipway/internal/ui
          deny:
            - {pkg: github.com/slipway-dev/slipway/internal/, desc: adapters are below the domain packages}
        leaves:
          files: ["**/internal/spec/**", "**/internal/catalog/**", "**/internal/plan/**", "**/internal/manifest/**", "**/internal/config/**", "**/internal/suggest/**", "**/internal/trace/**", "**/internal/trust/**", "**/internal/words/**"]
          list-mode: lax
          allow:
            - github.com/slipway-dev/slipway/internal/catalog
            - github.com/slipway-dev/slipway/internal/manifest
            - github.com/slipway-dev/slipway/internal/suggest
            - github.com/slipway-dev/slipway/internal/trust
            - github.com/slipway-dev/slipway/internal/words
            - github.com/slipway-dev/slipway/internal/testkit
            - github.com/slipway-dev/slipway/internal/trace
          deny:
            - {pkg: github.com/slipway-dev/slipway/internal/, desc: these packages are the bottom layer}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/slipway-dev/slipway]
