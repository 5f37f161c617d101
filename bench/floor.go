package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

// floor is the servers' own time for some reads: all are sent at once on open
// connections, and the answers are thrown away undecoded.
func (s *stage) floor(ctx context.Context, reads []wire.Request) (time.Duration, error) {
	config, err := clientcmd.BuildConfigFromFlags("", s.Vars["KUBECONFIG"])
	if err != nil {
		return 0, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return 0, err
	}
	gke, err := url.Parse(s.Vars["CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"])
	if err != nil {
		return 0, err
	}
	times := make([]time.Duration, min(s.runs, 3)+1)
	for i := range times {
		var group errgroup.Group
		start := time.Now()
		for _, r := range reads {
			host := "http://" + gke.Host
			if r.API == wire.KubernetesAPI {
				host = config.Host
			}
			if r.Method == http.MethodGet && !r.Stream {
				group.Go(func() error { return drain(ctx, client, host, r) })
			}
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	return slices.Sorted(slices.Values(times[1:]))[(len(times)-2)/2], nil
}

func drain(ctx context.Context, client *http.Client, host string, r wire.Request) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, host+r.URI, nil)
	if err != nil {
		return err
	}
	// With an encoding named, even as identity, the transport decodes none.
	request.Header = http.Header{"Accept": {r.Accept}, "Accept-Encoding": {cmp.Or(r.Encoding, "identity")}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if r.Status != 0 && response.StatusCode != r.Status {
		return fmt.Errorf("GET %s got %s, not %d", r.URI, response.Status, r.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// The rows for the API server alone.
const (
	workloadsAsJSON = "API server alone: Workloads as JSON"
	jobSetsAsJSON   = "API server alone: JobSets as JSON"
	nodesAsProtobuf = "API server alone: nodes as protobuf"
)

// measureServer adds the API server's time for the lists that matter most, whatever slipway asks for.
func (s *stage) measureServer(ctx context.Context) error {
	for _, list := range [][3]string{
		{workloadsAsJSON, "/apis/kueue.x-k8s.io/v1beta2/workloads", runtime.ContentTypeJSON},
		{jobSetsAsJSON, "/apis/jobset.x-k8s.io/v1alpha2/jobsets", runtime.ContentTypeJSON},
		{nodesAsProtobuf, "/api/v1/nodes", runtime.ContentTypeProtobuf},
	} {
		floor, err := s.floor(ctx, []wire.Request{{API: wire.KubernetesAPI, Method: http.MethodGet, URI: list[1], Accept: list[2], Status: http.StatusOK}})
		if err != nil {
			return err
		}
		s.report.add(&row{Table: s.table, Work: list[0], Floor: floor})
	}
	return nil
}
