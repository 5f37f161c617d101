package kube

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KueueGroup is Kueue's API group.
const KueueGroup = "kueue.x-k8s.io"

// ErrNoKueue means that a cluster serves no version of a Kueue resource.
var ErrNoKueue = errors.New("there is no Kueue")

// WithKueue calls read with each API version of a Kueue resource, newest first, until it does not
// end in NotFound. On a current cluster that costs no request beyond the read itself.
func (c *Client) WithKueue(resource string, read func(schema.GroupVersionResource) error) error {
	for _, version := range []string{"v1beta2", "v1beta1"} {
		if err := read(schema.GroupVersionResource{Group: KueueGroup, Version: version, Resource: resource}); !apierrors.IsNotFound(err) {
			return err
		}
	}
	return fmt.Errorf("%w in cluster %s; `slipway cluster create` installs it", ErrNoKueue, c.Name)
}
