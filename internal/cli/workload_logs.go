package cli

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) workloadLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Print a job's output",
		Long: `Print a job's output. Where several workers are read, each line starts with
[SLICE-INDEX]. With -o json, each line is an object.`,
		Example: "  slipway workload logs train --cluster c1 --follow --worker 0",
	}
	name := workloadNameFlag(cmd)
	var o workload.LogOptions
	group(cmd, workloadGroup, func(fs *pflag.FlagSet) {
		fs.BoolVarP(&o.Follow, "follow", "f", false, "go on until the job ends, even if it has not started")
		fs.StringVar(&o.Worker, "worker", "", "only this `worker`: its prefix, such as 1-3, or its rank")
		fs.StringVar(&o.Container, "container", "", "only the container, or the sidecar, of this `name`")
		fs.Int64Var(&o.Tail, "tail", -1, "start with each worker's last `N` lines; -1 is all")
	})
	target, out := a.workloadTargetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, c, err := target.reach(cmd.Context(), name, args)
		if err != nil {
			return err
		}
		return nameFlags(a.printLogs(cmd.Context(), c.kube, name, o, out.json), nil)
	}
	return cmd
}

func (a *app) printLogs(ctx context.Context, c *kube.Client, name string, o workload.LogOptions, asJSON bool) error {
	o.Notef = a.console.Infof
	return workload.Logs(ctx, c, name, o, a.linePrinter(asJSON))
}

// linePrinter leaves the bytes alone, unless a terminal would act on them.
func (a *app) linePrinter(asJSON bool) func(workload.Line) error {
	out := ui.Unguarded(a.console.Out)
	terminal, objects := ui.IsTerminal(out), json.NewEncoder(a.console.Out)
	objects.SetEscapeHTML(false)
	return func(line workload.Line) error {
		if asJSON {
			return objects.Encode(line)
		}
		text := line.Text
		if line.Label != "" {
			text = "[" + line.Label + "] " + strings.TrimSuffix(text, "\n") + "\n"
		}
		if terminal {
			text = ui.Clean(text)
		}
		_, err := io.WriteString(out, text)
		return err
	}
}
