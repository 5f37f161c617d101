package cloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	container "google.golang.org/api/container/v1beta1"
)

type cluster struct {
	ref ClusterRef
	// spec is the cluster without its pools and links, which view adds.
	spec  *container.Cluster
	pools []*pool
	// started says that the Backend has a control plane to stop.
	started bool

	nic            nic
	endpointSubnet key
	made           footprint
}

func (r ClusterRef) path() string {
	return fmt.Sprintf("projects/%s/locations/%s/clusters/%s", r.Project, r.Location, r.Name)
}

// clone copies an API object deeply.
func clone[T any](v *T) *T {
	out := new(T)
	overlay(v, out)
	return out
}

// overlay sets those fields of one API object that another has, by their names in JSON.
func overlay(from, to any) {
	if err := json.Unmarshal(encode(from), to); err != nil {
		panic(fmt.Sprintf("%T does not fit %T: %v", from, to, err))
	}
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("%T does not survive JSON: %v", v, err))
	}
	return data
}

// ensure returns the message in a field, making an empty one if there is none.
func ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

// read returns the message in a field, or an empty one, and changes nothing.
func read[T any](field *T) *T { return ensure(&field) }

func (s *Server) onCluster(h func(*call, *cluster) (any, error)) handler {
	return func(c *call) (any, error) {
		ref := ClusterRef{c.project, c.location, c.args[2]}
		if cl := s.clusters[ref]; cl != nil {
			return h(c, cl)
		}
		return nil, notFound("Not found: %s.", ref.path())
	}
}

func (cl *cluster) link(c *call) string {
	return gkeLink(c, cl.ref.Project, cl.ref.Location) + "/clusters/" + cl.ref.Name
}

func (cl *cluster) view(c *call) *container.Cluster {
	out := clone(cl.spec)
	out.SelfLink, out.CurrentNodeVersion = cl.link(c), out.CurrentMasterVersion
	for i, p := range cl.pools {
		v := p.view(c)
		out.NodePools = append(out.NodePools, v)
		out.InstanceGroupUrls = append(out.InstanceGroupUrls, v.InstanceGroupUrls...)
		out.CurrentNodeCount += int64(p.vms)
		if i == 0 {
			out.NodeConfig = v.Config
		}
		if compareVersions(v.Version, out.CurrentNodeVersion) < 0 {
			out.CurrentNodeVersion = v.Version
		}
	}
	endpoints := out.ControlPlaneEndpointsConfig
	ip := endpoints.IpEndpointsConfig
	endpoints.DnsEndpointConfig.Endpoint, ip.PrivateEndpoint, ip.PublicEndpoint = out.Endpoint, out.Endpoint, ""
	if ip.EnablePublicEndpoint {
		ip.PublicEndpoint = out.Endpoint
	}
	endpoints.DnsEndpointConfig.ForceSendFields = []string{"AllowExternalTraffic"}
	ip.ForceSendFields = []string{"Enabled", "EnablePublicEndpoint"}
	// The deprecated twins of those settings are still reported.
	out.MasterAuthorizedNetworksConfig = ip.AuthorizedNetworksConfig
	private := ensure(&out.PrivateClusterConfig)
	private.EnablePrivateNodes, private.EnablePrivateEndpoint = out.NetworkConfig.DefaultEnablePrivateNodes, !ip.EnablePublicEndpoint
	private.PrivateEndpoint, private.PublicEndpoint = ip.PrivateEndpoint, ip.PublicEndpoint
	private.PrivateEndpointSubnetwork = ip.PrivateEndpointSubnetwork
	private.MasterGlobalAccessConfig = &container.PrivateClusterMasterGlobalAccessConfig{Enabled: ip.GlobalAccess}
	return out
}

func getCluster(c *call, cl *cluster) (any, error) { return cl.view(c), nil }

func (s *Server) listClusters(c *call) (any, error) {
	out := &container.ListClustersResponse{}
	for ref, cl := range s.clusters {
		if c.covers(ref.Project, ref.Location) {
			out.Clusters = append(out.Clusters, cl.view(c))
		}
	}
	slices.SortFunc(out.Clusters, func(a, b *container.Cluster) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location))
	})
	return out, nil
}

func (s *Server) createCluster(c *call) (any, error) {
	cl, err := s.newCluster(c)
	if err != nil {
		return nil, err
	}
	// The cluster is in the state while its pools are, so that they count against one reservation together.
	s.clusters[cl.ref] = cl
	builds := make([]build, len(cl.pools))
	for i, p := range cl.pools {
		if builds[i], err = s.prepare(c, p, p); err != nil {
			s.forget(cl)
			return nil, err
		}
	}
	var endpoint Endpoint
	configure := s.configure(cl.ref, cl.spec)
	results := make([]error, len(builds))
	work := func(ctx context.Context) (err error) {
		if endpoint, err = s.opts.Backend.StartCluster(ctx, cl.ref); err != nil {
			endpoint = Endpoint{}
			return err
		}
		var g errgroup.Group
		g.Go(func() error { return configure(ctx) })
		for i, b := range builds {
			g.Go(func() error { results[i] = b(ctx); return results[i] })
		}
		return g.Wait()
	}
	return s.start(c, "CREATE_CLUSTER", cl, "", work, func(err error) {
		cl.started, cl.spec.Endpoint = endpoint.Address != "", endpoint.Address
		cl.spec.MasterAuth.ClusterCaCertificate = base64.StdEncoding.EncodeToString(endpoint.CACert)
		for i, p := range cl.pools {
			if !cl.started {
				results[i] = err
			}
			p.created(results[i])
		}
		cl.settle(err)
	}), nil
}

// configure returns the work that brings a running cluster to these settings.
func (s *Server) configure(ref ClusterRef, spec *container.Cluster) func(context.Context) error {
	handed := clone(spec)
	return func(ctx context.Context) error { return s.opts.Backend.Configure(ctx, ref, handed) }
}

// settle ends a creation or deletion, whose failure breaks the cluster.
func (cl *cluster) settle(err error) {
	cl.spec.Status = running
	if err != nil {
		cl.spec.Status, cl.spec.StatusMessage, cl.spec.Conditions = failed, err.Error(), conditions(err)
	}
}

func (s *Server) deleteCluster(c *call, cl *cluster) (any, error) {
	if err := s.admit(cl, ""); err != nil {
		return nil, err
	}
	cl.spec.Status = stopping
	var work func(context.Context) error
	if cl.started {
		work = func(ctx context.Context) error { return s.opts.Backend.StopCluster(ctx, cl.ref) }
	}
	return s.start(c, "DELETE_CLUSTER", cl, "", work, func(err error) {
		if err != nil {
			cl.settle(err)
			return
		}
		s.forget(cl)
	}), nil
}
