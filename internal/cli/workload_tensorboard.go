package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/spec"
)

// experiment is where a job reports in its cluster's TensorBoard.
type experiment struct {
	wanted bool
	name   string
	board  gcp.Ref
	// fullName is the TensorBoard's, once it has been found.
	fullName string
}

func (e *experiment) define(fs *pflag.FlagSet) {
	fs.BoolVar(&e.wanted, "use-vertex-tensorboard", false, "make an experiment in the cluster's TensorBoard, and name it in the job's environment")
	fs.StringVar(&e.name, "experiment-name", "", "`name` of that experiment (default: CLUSTER-NAME)")
}

func (e *experiment) check(w *spec.Workload, byContext bool) error {
	switch {
	case e.name != "" && !e.wanted:
		return spec.Invalidf("--experiment-name needs --use-vertex-tensorboard")
	case e.name != "" && !spec.ValidExperiment(e.name):
		return spec.Invalidf("--experiment-name: %q is not a valid name: use up to 128 lower-case letters, digits and hyphens", e.name)
	case e.wanted && w.Headless():
		return spec.Invalidf("--use-vertex-tensorboard sets the command's environment, and a headless job runs no command")
	case e.wanted && byContext:
		return spec.Invalidf("--use-vertex-tensorboard calls the cloud, which --context never does; name the cluster with --cluster")
	}
	return nil
}

// find looks up the cluster's TensorBoard, and tells the job of it.
func (e *experiment) find(ctx context.Context, c connection, w *spec.Workload) error {
	if !e.wanted {
		return nil
	}
	const mend = "`slipway cluster create --create-vertex-tensorboard` makes one"
	board, err := cluster.RecordedTensorBoard(ctx, c.kube, c.cluster.Name)
	if err != nil {
		return err
	}
	if board.Name == "" {
		return spec.Invalidf("--use-vertex-tensorboard: cluster %s has no TensorBoard; %s", c.cluster.Name, mend)
	}
	e.tell(w, c.cluster.Ref, board.TensorBoard)
	if e.fullName, err = c.cloud.FindTensorBoard(ctx, e.board); err == nil && e.fullName == "" {
		return fmt.Errorf("the cluster's TensorBoard, %s in %s, is gone; %s", board.Name, board.Region, mend)
	}
	return err
}

// tell sets the variables that the cloud-accelerator-diagnostics package and MaxText read. The user's own win.
func (e *experiment) tell(w *spec.Workload, on gcp.Ref, board spec.TensorBoard) {
	e.name, e.board = cmp.Or(e.name, on.Name+"-"+w.Name), gcp.Ref{Project: on.Project, Location: board.Region, Name: board.Name}
	w.Env = append([]spec.EnvVar{
		{Name: "UPLOAD_DATA_TO_TENSORBOARD", Value: "True"},
		{Name: "TENSORBOARD_PROJECT", Value: on.Project},
		{Name: "TENSORBOARD_REGION", Value: board.Region},
		{Name: "TENSORBOARD_NAME", Value: board.Name},
		{Name: "EXPERIMENT_NAME", Value: e.name},
	}, w.Env...)
}

// assumeExperiment stands in for find where no cluster is read.
func (s *submit) assumeExperiment(w *spec.Workload) error {
	if !s.experiment.wanted {
		return nil
	}
	ref, err := s.target.defaults()
	ref.Name, ref.Project = cmp.Or(ref.Name, "your-cluster"), cmp.Or(ref.Project, "your-project")
	s.experiment.tell(w, ref, spec.DefaultTensorBoard(ref.Name))
	s.console.Warnf("--offline reads no cluster, so the TensorBoard's name and region are the defaults")
	return err
}

func (s *submit) createExperiment(ctx context.Context, c connection) error {
	e := &s.experiment
	if !e.wanted {
		return nil
	}
	page, err := c.cloud.EnsureExperiment(ctx, e.board.Location, e.fullName, e.name)
	if err == nil {
		s.console.Infof("TensorBoard: %s", page)
	}
	return err
}
