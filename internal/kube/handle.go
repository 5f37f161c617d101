package kube

import "sync/atomic"

// Handle is a cluster that may not exist yet. While planning, a nil Client means that
// nothing is there; by the time a step that needs the cluster runs, it has been bound.
type Handle struct{ client atomic.Pointer[Client] }

// Client returns the cluster's client, or nil.
func (h *Handle) Client() *Client { return h.client.Load() }

// Bind gives the handle its cluster.
func (h *Handle) Bind(c *Client) { h.client.Store(c) }
