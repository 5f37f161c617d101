package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/clusterfile"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/schema"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of the cluster file",
		Example: "  slipway schema > " + schema.FileName,
		Args:    positional(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.console.Out, schema.Cluster)
			return err
		},
	}
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a cluster file to start from",
		Long: `Write a short commented cluster file, cluster.yaml by default, and beside it the
schema that lets editors complete and check it. No file is ever overwritten.
With --dry-run, or with - as FILE, the cluster file is only printed.`,
		Example: "  slipway init",
		Args:    positional(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.writeStarter(append(args, "cluster.yaml")[0])
		},
	}
}

func (a *app) writeStarter(path string) error {
	starter := clusterfile.Starter("./" + schema.FileName)
	if _, err := os.Lstat(path); err == nil && path != "-" {
		return spec.Invalidf("%s exists already, and is left as it is; give another name, as in `slipway init other.yaml`", path)
	}
	if a.dryRun || path == "-" {
		_, err := fmt.Fprint(a.console.Out, starter)
		return err
	}
	if err := createFile(path, starter); err != nil {
		return err
	}
	a.console.Infof("Wrote %s. Edit it, then run: slipway plan -f %[1]s", path)
	schemaPath := filepath.Join(filepath.Dir(path), schema.FileName)
	err := createFile(schemaPath, schema.Cluster)
	if err == nil {
		a.console.Infof("Wrote %s, for completion in editors.", schemaPath)
	} else if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// createFile writes a file that must not exist yet.
func createFile(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
