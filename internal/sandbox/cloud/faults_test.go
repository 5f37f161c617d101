package cloud_test

import (
	"errors"
	"testing"

	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

func TestAStockoutLeavesThePoolInError(t *testing.T) {
	w := newWorld(t, 0)
	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.Stockout}), nil)
	w.succeeds(w.createCluster(parent, demoCluster()))
	op := w.ends(w.createPool(slice("a")))
	equal(t, "code", op.Error.Code, 8)
	equal(t, "condition", op.NodepoolConditions[0].Code, "GCE_STOCKOUT")
	equal(t, "status", w.pool("a").Status, "ERROR")
	equal(t, "nodes", w.backend.pool("a").NodesPerZone, 0)
	w.succeeds(w.pools.Delete(poolPath("a")).Do())
	w.succeeds(w.createPool(slice("a")))
}

func TestRefusalsStrikeWhatTheyMatchAsOftenAsAsked(t *testing.T) {
	w := withCluster(t)
	for _, c := range []struct {
		kind       string
		code       int
		text, wait string
	}{
		{cloud.Quota, 403, "is short '16.0'", ""},
		{cloud.Permission, 403, `"container.clusters.update" permission`, ""},
		{cloud.RateLimit, 429, "RESOURCE_EXHAUSTED", "1"},
		{cloud.ServerError, 503, "UNAVAILABLE", ""},
	} {
		name := "hit-" + c.kind
		equal(t, "Inject", w.Inject(cloud.Fault{Kind: c.kind, Match: name, Count: 2}), nil)
		w.succeeds(w.createPool(slice("spared-" + c.kind)))
		for range 2 {
			equal(t, "Retry-After", refusal(t, errorOf(w.createPool(slice(name))), c.code, c.text).Header.Get("Retry-After"), c.wait)
		}
		w.succeeds(w.createPool(slice(name)))
	}
}

func TestADroppedReplyStillTakesEffect(t *testing.T) {
	w := withCluster(t)
	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.Drop, Match: "POST /v1beta1/" + demo}), nil)
	var answer *googleapi.Error
	if _, err := w.createPool(slice("a")); err == nil || errors.As(err, &answer) {
		t.Fatalf("got %v, want a broken connection", err)
	}
	wantRefusal(t, errorOf(w.createPool(slice("a"))), 409, "Already exists")
}

func TestALastingFaultEndsWhenCleared(t *testing.T) {
	w := newWorld(t, 0)
	equal(t, "an unknown kind is refused", w.Inject(cloud.Fault{Kind: "flood"}) != nil, true)
	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.ServerError, Count: -1}), nil)
	for range 3 {
		wantRefusal(t, errorOf(w.gke.GetServerConfig(parent).Do()), 503, "unavailable")
	}
	w.ClearFaults()
	equal(t, "default version", must(w.gke.GetServerConfig(parent).Do()).DefaultClusterVersion, "1.34.4-gke.1193000")
}
