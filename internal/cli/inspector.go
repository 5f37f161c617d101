package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/inspect"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/words"
)

func (a *app) inspectorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspector",
		Short: "Write one file about a cluster for support, with no secrets in it",
		Long: `Write one text file with a cluster's pools, queues, jobs, warnings and controller
logs. It has no Secret, no credential, and no job's command, environment values
or output. The exit code is 1 if any part could not be read.`,
		Example: "  slipway inspector --cluster c1 --workload train",
		Args:    positional(0, 0),
	}
	var name workloadName
	cmd.Flags().StringVar(&name.flag, "workload", "", "`name` of a job to look at closely")
	path := cmd.Flags().StringP("file", "f", "", "`file` to write (default: a new one in the temporary folder)")
	echo := cmd.Flags().Bool("print-to-terminal", false, "print the bundle too")
	target, out := a.workloadTargetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *echo && out.json {
			return spec.Invalidf("--print-to-terminal and -o json would both write to standard output")
		}
		if _, err := name.existing(nil); err != nil && cmd.Flags().Changed("workload") {
			return err
		}
		c, err := target.connect(cmd.Context())
		if err != nil {
			return err
		}
		bundle := inspect.Gather(cmd.Context(), inspect.Request{Kube: c.kube, Cloud: c.cloud, Cluster: c.cluster, Workload: name.flag, Command: target.command})
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		text := ui.Clean(fmt.Sprintf("# Cluster %s at %s, by slipway %s\n%s", c.kube.Name, time.Now().UTC().Format(time.RFC3339), version(), bundle))
		if *echo {
			a.console.Printf("%s", text)
		}
		result := struct {
			File   string   `json:"file,omitempty"`
			Unread []string `json:"unread,omitempty"`
		}{}
		if !a.dryRun {
			if result.File, err = saveBundle(*path, text); err != nil {
				return err
			}
		}
		var incomplete error
		for _, s := range bundle.Failed() {
			a.console.Warnf("%s: %v", s.Title, s.Err)
			result.Unread = append(result.Unread, s.Title)
			incomplete = fmt.Errorf("%s of the bundle could not be read", words.Count(len(result.Unread), "section"))
		}
		return cmp.Or(out.print(result, func() error {
			if a.dryRun {
				a.console.Printf("Would write a bundle of %s.", words.Count(len(bundle), "section"))
			} else {
				a.console.Printf("Wrote %s.", result.File)
			}
			return nil
		}), incomplete)
	}
	return cmd
}

// saveBundle writes a file that only the user can read, since it names their project and jobs.
func saveBundle(path, text string) (string, error) {
	if path != "" {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return "", spec.Invalidf("--file: %v", err)
		}
		return path, nil
	}
	f, err := os.CreateTemp("", "slipway-inspector-*.txt")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(text)
	return f.Name(), errors.Join(err, f.Close())
}
