package addon

import (
	"context"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Running returns the settings that keep a cluster's Kueue and JobSet as they are.
// A controller that is absent, or at a version that cannot be asked for, is not to be installed.
func Running(ctx context.Context, client *kube.Client) (ofKueue, ofJobSet spec.Controller, err error) {
	if ofKueue, err = kueue().running(ctx, client); err == nil {
		ofJobSet, err = jobSet().running(ctx, client)
	}
	return ofKueue, ofJobSet, err
}

func (c controller) running(ctx context.Context, client *kube.Client) (spec.Controller, error) {
	found, err := c.observe(ctx, client)
	var unsupported spec.Problems
	if c.check(&unsupported, "", found.version); found.version == "" || unsupported != nil {
		return spec.Controller{Install: new(false)}, err
	}
	return spec.Controller{Install: new(true), Version: found.version}, err
}
