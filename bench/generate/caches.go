package generate

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// awaitCaches returns once the API server has read what was stored. Until then it
// refuses lists that have a selector, and these match nothing.
func awaitCaches(ctx context.Context, config *rest.Config) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, path := range []string{
		"/apis/kueue.x-k8s.io/v1beta2/workloads", "/apis/jobset.x-k8s.io/v1alpha2/jobsets",
		"/apis/batch/v1/jobs", "/api/v1/pods", "/api/v1/nodes",
	} {
		var last error
		if wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
			last = client.RESTClient().Get().AbsPath(path).Param("labelSelector", "on-nothing").MaxRetries(0).Do(ctx).Error()
			return last == nil, nil
		}) != nil {
			return fmt.Errorf("wait for the API server to serve %s: %w", path, last)
		}
	}
	return nil
}
