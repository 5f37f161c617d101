package queuesync

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Request says which cluster's queues to plan, and what the user asked for.
type Request struct {
	// Cluster has no client while a new cluster is planned. Its Kueue may be absent or old until the plan's steps run.
	Cluster *kube.Handle
	Spec    *spec.Cluster
	// Config is nil where no queue file is given.
	Config *Config
	// Manifests are what else the same run applies, which the queue file may refer to.
	Manifests []*unstructured.Unstructured
	// KueueVersion is what will be running. If it is no version, the API that is served stands in.
	KueueVersion string
	// FromNodes says that the pools come from queue.PoolsFromNodes, which cannot see how far they may grow.
	FromNodes bool
}

// State is a cluster's queues as they are.
type State struct {
	request Request
	record  record
	live    []*unstructured.Unstructured
	// served is zero where there is no Kueue.
	served releases
}

// releases is the span of Kueue releases that serve the same API versions.
type releases struct{ from, to queue.Release }

// Observe reads the queues, and changes nothing.
func Observe(ctx context.Context, r Request) (*State, error) {
	return StartReading(ctx, r.Cluster.Client()).For(r)
}

// Reading is a read of a cluster's queues that is under way.
type Reading func() (*State, error)

// StartReading is Observe for a caller that has other things to read before it can state its request. The client may be nil.
func StartReading(ctx context.Context, c *kube.Client) Reading {
	reading := sync.OnceValues(func() (*State, error) { return read(ctx, c) })
	go func() { _, _ = reading() }()
	return reading
}

// For waits for the read to end.
func (reading Reading) For(r Request) (*State, error) {
	s, err := reading()
	s.request = r
	return s, err
}

func read(ctx context.Context, c *kube.Client) (*State, error) {
	s := &State{}
	if c == nil {
		return s, nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.record, err = readRecord(ctx, c)
		return err
	})
	group.Go(func() (err error) {
		// Most clusters serve the newest API, so the queues are read in that one while the question is asked.
		var likely errgroup.Group
		likely.Go(func() (err error) { s.live, err = readLive(ctx, c, queue.WithV1beta2); return err })
		served, servedErr := servedReleases(ctx, c)
		if err, s.served = likely.Wait(), served; servedErr != nil {
			return servedErr
		}
		if served.from != queue.WithV1beta2 {
			s.live, err = readLive(ctx, c, served.from)
		}
		if kube.WebhookDown(err) {
			// Kueue is down, and the plan may be about to mend it. Objects that are still stored as v1beta1 can be read so.
			s.served = releases{queue.WithBetaTopology, queue.WithBetaTopology}
			s.live, err = readLive(ctx, c, s.served.from)
		}
		return err
	})
	return s, group.Wait()
}

func servedReleases(ctx context.Context, c *kube.Client) (releases, error) {
	to := queue.Release(math.MaxInt)
	for _, sign := range []struct {
		kind string
		from queue.Release
	}{
		{"ClusterQueue", queue.WithV1beta2}, {"Topology", queue.WithBetaTopology}, {"Cohort", queue.WithBetaCohort},
		{"Topology", queue.WithTopology}, {"ClusterQueue", queue.Oldest},
	} {
		var probe unstructured.Unstructured
		probe.SetGroupVersionKind(schema.GroupVersionKind{Group: kube.KueueGroup, Version: sign.from.Version(sign.kind), Kind: sign.kind})
		if _, err := c.Locate(ctx, &probe); !meta.IsNoMatchError(err) {
			return releases{sign.from, to}, err
		}
		to = sign.from - 1
	}
	return releases{}, nil
}

// readLive lists what queue.Build looks at. A release of 0 has only PriorityClasses.
func readLive(ctx context.Context, c *kube.Client, r queue.Release) ([]*unstructured.Unstructured, error) {
	kinds := []schema.GroupVersionKind{schedulingv1.SchemeGroupVersion.WithKind("PriorityClass")}
	for _, kind := range []string{"ClusterQueue", "LocalQueue", "ResourceFlavor", "AdmissionCheck", "ProvisioningRequestConfig", "Topology", "Cohort"} {
		if version := r.Version(kind); r != 0 && version != "" {
			kinds = append(kinds, schema.GroupVersionKind{Group: kube.KueueGroup, Version: version, Kind: kind})
		}
	}
	lists := make([][]*unstructured.Unstructured, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		group.Go(func() error {
			resource, _ := meta.UnsafeGuessKindToResource(kind) // The guess is right for these kinds.
			err := kube.Each(ctx, c, kube.Query{Resource: resource}, func(o *unstructured.Unstructured) { lists[i] = append(lists[i], o) })
			if apierrors.IsNotFound(err) {
				return nil // An install was cut short between two definitions.
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(lists...), err
}

// WantsProvisioning reports whether the user's queue, given now or earlier, has a provisioning check.
func (s *State) WantsProvisioning() bool { return queue.WantsProvisioning(s.objects()) }

// TopologyAware reports whether topology-aware scheduling is asked for, now or earlier.
// Without that it is still on for the pools whose queue.Pool.TopologyAware says so.
func (s *State) TopologyAware() bool { return spec.On(s.Settings().TopologyAware) }

// Settings returns the teams and limits that are in effect once the spec is applied.
func (s *State) Settings() queue.Settings { return s.record.settings(s.request.Spec) }

// HasOwnQueues reports whether an earlier run applied a queue file whose objects are still in effect.
func (s *State) HasOwnQueues() bool { return len(s.record.Objects) > 0 }

func (s *State) objects() []*unstructured.Unstructured {
	if s.request.Config != nil {
		return s.request.Config.Objects
	}
	return slices.DeleteFunc(slices.Clone(s.record.Objects), func(o *unstructured.Unstructured) bool { return !queue.Needed(o) })
}

// intended returns the release that will be running.
func (s *State) intended() queue.Release {
	if r, ok := queue.ParseRelease(s.request.KueueVersion); ok {
		return r
	}
	if s.served.from == 0 || s.served.from == queue.WithV1beta2 {
		return queue.Known
	}
	return s.served.from
}

// current returns the release to write for now: the intended one, as far as the served API agrees.
func (s *State) current() queue.Release {
	if s.served.from == 0 {
		return s.intended()
	}
	return min(max(s.intended(), s.served.from), s.served.to)
}

func (s *State) input(pools []queue.Pool, r queue.Release) queue.Input {
	if s.request.FromNodes {
		pools = slices.DeleteFunc(slices.Clone(pools), func(p queue.Pool) bool {
			return slices.ContainsFunc(s.record.Growing, func(known queue.Pool) bool { return known.Name == p.Name })
		})
		pools = append(pools, s.record.Growing...)
	}
	return queue.Input{Settings: s.Settings(), Pools: pools, Objects: s.objects(), Recalled: s.request.Config == nil, Live: s.live, Release: r}
}

func (s *State) fileNotes() (notes []string) {
	if config := s.request.Config; config != nil {
		notes = slices.Clone(config.Notes)
		for _, p := range config.Unknown {
			notes = append(notes, p.String()+"; it is passed on as it is")
		}
	}
	return notes
}
