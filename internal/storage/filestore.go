package storage

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	file "google.golang.org/api/file/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// pendingInstance is a Filestore instance that is ready once a step has run.
type pendingInstance struct {
	id    plan.ID
	ready *file.Instance
}

// Instances returns the name and location of each Filestore instance that a cluster's storages are on.
func Instances(ctx context.Context, k *kube.Client) ([]gcp.Ref, error) {
	all, err := List(ctx, k, "")
	var refs []gcp.Ref
	for _, s := range all {
		in := instanceOf(s.Source)
		if ref := (gcp.Ref{Location: in.location, Name: in.name}); s.Type == spec.Filestore && in.name != "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// findInstance points a Filestore volume at its instance, which is made if the entry has a tier.
func (e *entry) findInstance(ctx context.Context) error {
	current := instanceOf(e.template.volume.Spec.CSI.VolumeHandle)
	if e.Type != spec.Filestore || e.template.volume.Spec.CSI.VolumeHandle != "" && e.Instance+e.Share+e.Tier == "" {
		return nil
	}
	if e.Cloud == nil {
		e.problemf("instance", "--context cannot look up a Filestore instance; name the cluster with --cluster, or give only a manifest")
		return nil
	}
	ref := gcp.Ref{Project: e.Ref.Project, Location: e.Ref.Location, Name: cmp.Or(e.Instance, current.name, e.Name)}
	if ref.Name == current.name {
		ref.Location = current.location
	}
	in, err := e.Cloud.FindFilestore(ctx, ref)
	switch {
	case err != nil:
		return err
	case in == nil && e.Tier == "":
		e.problemf("instance", "project %s has no Filestore instance %s in %s; `slipway storage create`, or a tier and a size in the file, makes one", ref.Project, ref.Name, spec.Region(ref.Location))
		return nil
	case in == nil:
		in = e.newInstance(ref)
		e.await(in, "Create", e.Cloud.CreateFilestore, plan.Change{
			Action: plan.Create, Kind: "Filestore instance", Name: ref.Name, Detail: fmt.Sprintf("%s, %d GiB, in %s", e.Tier, e.Size, gcp.FilestoreLocation(in)),
		})
	case gcp.FilestoreFailure(in) != nil:
		return gcp.FilestoreFailure(in)
	case len(in.FileShares) != 1 || len(in.Networks) == 0:
		e.problemf("instance", "instance %s has %d file shares; give a manifest for the one you mean", ref.Name, len(in.FileShares))
		return nil
	default:
		e.compareInstance(in)
		if in.State == "CREATING" {
			e.await(in, "Finish creating", func(ctx context.Context, in *file.Instance) (*file.Instance, error) {
				return e.Cloud.AwaitFilestore(ctx, in.Name)
			})
		}
	}
	if e.Manifest == "" {
		e.template.serve(in)
	}
	return nil
}

func (e *entry) newInstance(ref gcp.Ref) *file.Instance {
	if region := spec.Region(ref.Location); e.Tier == "REGIONAL" || e.Tier == "ENTERPRISE" {
		ref.Location = region
	} else if ref.Location == region {
		e.problemf("tier", "an instance of tier %s is in one zone, and the cluster spans %s; name the zone", e.Tier, region)
	}
	if err := spec.CheckName(ref.Name, spec.MaxStorageName); err != nil {
		e.problemf("instance", "%v", err)
	}
	// These are the smallest anywhere. Whether a REGIONAL or BASIC_HDD instance may be under 1 TiB is left to Filestore.
	least := map[string]int{"BASIC_HDD": 100, "BASIC_SSD": 2560, "ZONAL": 1024, "REGIONAL": 100, "ENTERPRISE": 1024}[e.Tier]
	if e.Size < least {
		e.problemf("size", "%d GiB is too small for tier %s; give %d or more", e.Size, e.Tier, max(least, 1024))
	}
	network := &file.NetworkConfig{Network: path.Base(e.Network), Modes: []string{"MODE_IPV4"}}
	// Filestore reaches another project's network, a Shared VPC, only through private services access.
	if strings.HasPrefix(e.Network, "projects/") && !strings.HasPrefix(e.Network, "projects/"+ref.Project+"/") {
		network.Network, network.ConnectMode = e.Network, "PRIVATE_SERVICE_ACCESS"
	}
	return &file.Instance{
		Name: gcp.FilestoreName(ref), Tier: e.Tier, Networks: []*file.NetworkConfig{network},
		FileShares: []*file.FileShareConfig{{Name: cmp.Or(e.Share, "default"), CapacityGb: int64(e.Size)}},
	}
}

// await has the volume wait for an instance, which several entries may share.
func (e *entry) await(in *file.Instance, verb string, bringUp func(context.Context, *file.Instance) (*file.Instance, error), changes ...plan.Change) {
	if e.instance = e.creating[in.Name]; e.instance != nil {
		return
	}
	pending := &pendingInstance{id: e.id("instance")}
	e.instance, e.creating[in.Name] = pending, pending
	e.Add(plan.Step{
		ID: pending.id, Title: verb + " Filestore instance " + path.Base(in.Name), Needs: e.Ready, Changes: changes,
		Run: func(ctx context.Context) (err error) { pending.ready, err = bringUp(ctx, in); return err },
	})
}

// compareInstance never changes an instance: it holds data, and others may use it.
func (e *entry) compareInstance(in *file.Instance) {
	name, share := path.Base(in.Name), in.FileShares[0]
	if e.Share != "" && e.Share != share.Name {
		e.problemf("vol", "the file share of instance %s is called %s", name, share.Name)
	}
	if e.Tier != "" && e.Tier != in.Tier {
		e.problemf("tier", "instance %s exists with tier %s; use `slipway storage attach` for it, or name another instance", name, in.Tier)
	}
	if e.Tier != "" && int64(e.Size) != share.CapacityGb {
		e.Notef("instance %s has %d GiB and not %d; `gcloud filestore instances update` resizes it", name, share.CapacityGb, e.Size)
	}
	if theirs := path.Base(in.Networks[0].Network); theirs != path.Base(e.Network) {
		e.Notef("instance %s is on network %s and the cluster on %s, so jobs can mount it only if a route joins the two", name, theirs, path.Base(e.Network))
	}
}
