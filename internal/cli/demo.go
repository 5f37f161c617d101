package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/sandbox"
	"github.com/slipway-dev/slipway/internal/spec"
)

// demoScene is some commands, and what to say before them.
type demoScene struct {
	caption  string
	commands [][]string
}

const demoCluster, demoZone = "demo", "us-east5-b"

func demoScenes() []demoScene {
	create := func(name, command string) []string {
		return []string{"workload", "create", name, "--tpu-type", "v6e-16", "--num-slices", "2", "--docker-image", "python:3.12", "--command", command}
	}
	return []demoScene{
		{"Create a cluster of two v6e-16 slices, with Kueue and JobSet.", [][]string{
			{"cluster", "create", "--tpu-type", "v6e-16", "--num-slices", "2", "--spot"},
			{"cluster", "describe"},
		}},
		{"Submit two jobs. Each needs both slices, so the second must queue.", [][]string{
			create("first", `echo "first: hello from $HOSTNAME"; sleep 6`),
			{"workload", "why", "first"},
			create("second", `echo "second: hello from $HOSTNAME"`),
			{"workload", "why", "second"},
			{"workload", "list"},
		}},
		{"Follow the first job. When it ends, Kueue admits the second.", [][]string{
			{"workload", "logs", "first", "--follow"},
			{"workload", "wait", "second"},
			{"workload", "logs", "second"},
			{"workload", "list"},
		}},
		{"Clean up.", [][]string{{"cluster", "delete", "--yes"}}},
	}
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a cluster come up and run queued jobs, on this machine",
		Long: `Start a sandbox, create a two-slice TPU cluster in it, run two jobs through its
queue, and clean up. It needs no Google account. The first run compiles
Kubernetes, Kueue and JobSet, which needs Go and takes several minutes.`,
		Example: "  slipway demo",
		Args:    positional(0, 0),
		// The demo always has a sandbox of its own, so --sandbox needs none to be up.
		PersistentPreRun: func(*cobra.Command, []string) {},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.dryRun {
				return spec.Invalidf("the demo has no dry run: it changes nothing outside a sandbox of its own")
			}
			if err := a.playDemo(cmd.Context()); err != nil {
				return err
			}
			a.printDemoCommands()
			return nil
		},
	}
}

func (a *app) playDemo(ctx context.Context) (err error) {
	home, err := os.MkdirTemp("", "slipway-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sandbox.Down(context.WithoutCancel(ctx), home), os.RemoveAll(home)) }()

	a.console.Printf("# Start a sandbox: real Kubernetes, Kueue and JobSet, on an emulated Google Cloud.")
	s, err := sandbox.Up(ctx, home, sandbox.Options{RunCommands: true, Attached: true}, func(news string) { a.console.Infof("%s", news) })
	if err != nil {
		return err
	}
	env := a.env.With(s.Env()).With(map[string]string{"SLIPWAY_HOME": home, "CLOUDSDK_CONFIG": home})
	for _, scene := range demoScenes() {
		a.console.Printf("\n# %s", scene.caption)
		for _, args := range scene.commands {
			a.console.Printf("\n$ slipway %s", shellWords(args))
			if err := run(ctx, a.console, env, slices.Concat(args, []string{"--cluster", demoCluster, "--zone", demoZone})); err != nil {
				return fmt.Errorf("slipway %s: %w", shellWords(args[:2]), err)
			}
		}
	}
	return nil
}

func (a *app) printDemoCommands() {
	scenes := demoScenes()
	a.console.Printf("\n# To do the same by hand, in a sandbox:\n")
	a.console.Printf("slipway sandbox up --run-commands\neval \"$(slipway sandbox env)\"")
	for _, args := range [][]string{scenes[0].commands[0], scenes[1].commands[0], scenes[2].commands[0], scenes[3].commands[0][:2]} {
		a.console.Printf("slipway %s --cluster %s --zone %s", shellWords(args), demoCluster, demoZone)
	}
	a.console.Printf("slipway sandbox down")
	a.console.Printf(`
# On Google Cloud, where the machines are billed, open a new shell and run the same
# cluster and workload commands after these two:

gcloud auth application-default login
slipway config set project-id YOUR_PROJECT`)
}

// shellWords writes arguments as a shell would need them typed.
func shellWords(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if strings.ContainsAny(word, " \"'$;") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
