package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/sandbox"
	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
)

func (a *app) sandboxReserveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reserve NAME",
		Short: "Make a reservation in the sandbox",
		Example: `  slipway sandbox reserve my-v6e --zone us-east5-b --vms 8 \
    --machine-type ct6e-standard-4t
  slipway sandbox reserve cubes --zone us-central1-a --vms 64 \
    --machine-type tpu7x-standard-4t \
    --blocks 2 --sub-blocks 2 --degraded block-0-sub-1`,
		Args: positional(1, 1),
	}
	var r cloud.Reservation
	flags := cmd.Flags()
	flags.StringVar(&r.Project, "project", sandbox.Project, "`project` that owns it")
	flags.StringVar(&r.Zone, "zone", "", "its `zone`")
	flags.StringVar(&r.MachineType, "machine-type", "", "the machine `type` of its VMs")
	flags.IntVar(&r.VMs, "vms", 0, "`number` of VMs that it holds")
	flags.BoolVar(&r.Dense, "dense", false, "place the VMs close together, so that nodes have topology labels")
	flags.StringVar(&r.PlacementPolicy, "placement-policy", "", "`policy` that pools in the reservation must name")
	flags.IntVar(&r.Blocks, "blocks", 0, "divide the VMs among this `number` of blocks, block-0 onwards; implies --dense")
	flags.IntVar(&r.SubBlocks, "sub-blocks", 0, "divide each block among this `number` of sub-blocks, block-0-sub-0 onwards (default 1)")
	flags.StringSliceVar(&r.Degraded, "degraded", nil, "`names` of the sub-blocks that are not healthy")
	flags.BoolVar(&r.Aggregate, "aggregate", false, "count TPU chips in place of VMs")
	flags.StringVar(&r.MaintenanceInterval, "maintenance-interval", "", "`interval` that pools in it must ask for: AS_NEEDED or PERIODIC")
	cmd.RunE = a.inSandbox(func(ctx context.Context, s *sandbox.Sandbox, args []string) error {
		for _, name := range []string{"zone", "machine-type", "vms"} {
			if !flags.Changed(name) {
				return spec.Invalidf("a reservation needs --zone, --machine-type and --vms; --%s is missing", name)
			}
		}
		r.Name, r.MaintenanceInterval = args[0], strings.ToUpper(r.MaintenanceInterval)
		what := words.Count(r.VMs, r.MachineType+" VM")
		if a.would("reserve %s in %s as %s", what, r.Zone, r.Name) {
			return nil
		}
		if err := s.Reserve(ctx, r); err != nil {
			return err
		}
		a.console.Infof("Reserved %s in %s as %s.", what, r.Zone, r.Name)
		return nil
	})
	return cmd
}

func (a *app) sandboxFaultCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fault KIND",
		Short: "Make the sandbox fail as the real cloud does",
		Long: `Make the sandbox fail as the real cloud does. The kinds:

  stockout       the operation that adds a pool's VMs fails, and leaves a new pool in ERROR
  quota          a request that adds VMs is refused with a 403
  permission     a request is refused with a 403 that names a permission
  429            a request is refused with Retry-After
  5xx            a request is refused with a 503
  drop           a write takes effect, and its reply is lost
  disabled-api   the service that --match names is switched off, until cleared
  pool-error     a pool's creation fails, not for lack of capacity, and leaves it in ERROR
  conflict       a write meets another operation
  expired-token  a request is refused with a 401
  partial-list   a list comes empty, with word that it may lack something
  random         a share of all cloud requests meets one of the above, until cleared
  broken-watch   the watches and followed logs that clients have open are cut
  restart        the API server is killed and comes back
  webhook-down   no webhook answers, until cleared
  preempt        a node shuts down now and comes back; a TPU slice goes as a whole
  provisioning   a ProvisioningRequest fails for lack of capacity
  clear          removes the faults that have yet to strike

With --cluster, 429, 5xx, drop and expired-token strike that cluster's Kubernetes API.`,
		Example: `  slipway sandbox fault stockout --match c1-np-1
  slipway sandbox fault stockout --match capacity=spot --count -1
  slipway sandbox fault disabled-api --match file.googleapis.com
  slipway sandbox fault 429 --match "GET /v1beta1/" --count 3
  slipway sandbox fault random --rate 0.2 --seed 7
  slipway sandbox fault drop --cluster c1 --match /jobsets
  slipway sandbox fault preempt --match c1-np-0 --cluster c1`,
		Args:      positional(1, 1),
		ValidArgs: sandbox.FaultKinds(),
	}
	var f sandbox.Fault
	cmd.Flags().StringVar(&f.Match, "match", "", "`text` in a request's \"METHOD path\", a pool's \"NAME capacity=TYPE\" or a permission; for preempt, the pool or node")
	cmd.Flags().IntVar(&f.Count, "count", 0, "`number` of times that it strikes (default 1); -1 lasts until cleared")
	cmd.Flags().StringVar(&f.Cluster, "cluster", "", "`cluster` whose nodes or Kubernetes API it strikes")
	cmd.Flags().Float64Var(&f.Rate, "rate", 0, "for random, the `share` of requests that it strikes, such as 0.2")
	cmd.Flags().Int64Var(&f.Seed, "seed", 0, "for random, the `number` that decides which")
	cmd.RunE = a.inSandbox(func(ctx context.Context, s *sandbox.Sandbox, args []string) error {
		f.Kind = strings.ToLower(args[0])
		if cmd.Flags().Changed("count") && (f.Count == 0 || f.Count < -1) {
			return spec.Invalidf("--count is %d; give 1 or more, or -1 for a fault that lasts until `slipway sandbox fault clear`", f.Count)
		}
		if err := f.Check(); err != nil {
			return spec.Invalidf("%v", err)
		}
		if a.would("inject the fault %s", f.Kind) {
			return nil
		}
		return s.Inject(ctx, f)
	})
	return cmd
}
