// Package e2e tests slipway through its binary, on the sandbox.
package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	kubectl "k8s.io/kubectl/pkg/cmd"
	kubectlutil "k8s.io/kubectl/pkg/cmd/util"

	"github.com/slipway-dev/slipway/internal/cli"
)

// TestMain puts slipway on the scripts' PATH, and beside it the real kubectl as an outside judge.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"slipway": func() { os.Exit(cli.Main(os.Args[1:])) },
		"kubectl": func() {
			cmd := kubectl.NewDefaultKubectlCommand()
			cmd.SilenceErrors, cmd.SilenceUsage = true, true
			kubectlutil.CheckErr(cmd.Execute())
		},
	})
}

// TestScripts runs each file of testdata. A script has a home folder of its own, and so its own
// sandbox if it starts one; what is slow, the compiled components, is shared through the cache.
func TestScripts(t *testing.T) {
	testscript.Run(t, scriptParams(t, "testdata"))
}

func scriptParams(t *testing.T, dir string) testscript.Params {
	t.Helper()
	return testscript.Params{
		Dir:                dir,
		RequireUniqueNames: true,
		Cmds:               commands(),
		Condition:          condition,
		Setup: func(env *testscript.Env) error {
			vars := environment(t, env.WorkDir)
			env.Vars = append(env.Vars, vars...)
			env.Defer(func() { stopSandbox(t, vars) })
			return os.MkdirAll(filepath.Join(env.WorkDir, "home"), 0o700)
		},
	}
}
