package cloud

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The kinds of Fault.
const (
	// Stockout fails the operation that adds a pool's VMs. A new pool is left in ERROR.
	Stockout = "stockout"
	// Quota refuses a request that adds VMs, with a 403.
	Quota = "quota"
	// Permission refuses a request with a 403 that names a permission.
	Permission = "permission"
	// RateLimit refuses a request with a 429 and Retry-After.
	RateLimit = "429"
	// ServerError refuses a request with a 503.
	ServerError = "5xx"
	// Drop lets a write take effect, then closes the connection without a reply.
	Drop = "drop"
	// DisabledAPI refuses every request to the service that Match names, until ClearFaults.
	DisabledAPI = "disabled-api"
	// PoolError fails a pool's creation for a reason other than capacity, and leaves the pool in ERROR.
	PoolError = "pool-error"
	// Conflict has a write meet another operation: one of GKE's own, or Compute Engine's resourceNotReady.
	Conflict = "conflict"
	// ExpiredToken refuses a request with a 401.
	ExpiredToken = "expired-token"
	// PartialList answers a list with no items, and with word that some may be missing.
	PartialList = "partial-list"
	// Random gives a share of all requests one of the faults that can befall them, until ClearFaults.
	Random = "random"
)

// FaultKinds lists the values of Fault.Kind.
func FaultKinds() []string {
	return []string{Stockout, Quota, Permission, RateLimit, ServerError, Drop, DisabledAPI, PoolError, Conflict, ExpiredToken, PartialList, Random}
}

// Fault is a failure that waits for the requests that it matches.
type Fault struct {
	Kind string `json:"kind"`
	// Match is part of "METHOD path" or of the name of a pool that is being created.
	// For a stock-out or a quota error that name is followed by " capacity=" and spot, reservation,
	// on-demand or flex-start. A permission fault also matches the name of the permission.
	// Empty matches all, except that a stock-out or a pool error then spares the pools that come with a new cluster.
	Match string `json:"match,omitempty"`
	// Count is how many times it strikes. Zero is once; a negative count lasts until ClearFaults.
	Count int `json:"count,omitempty"`
	// Rate is the share of requests that Random strikes, and Seed decides which.
	Rate float64 `json:"rate,omitempty"`
	Seed int64   `json:"seed,omitempty"`
}

// Strike is a fault that has befallen a request.
type Strike struct {
	Kind    string `json:"kind"`
	Request string `json:"request"`
}

// Strikes lists the faults that have struck, oldest first.
func (s *Server) Strikes() []Strike {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.struck)
}

// Inject adds a fault.
func (s *Server) Inject(f Fault) error {
	if !slices.Contains(FaultKinds(), f.Kind) {
		return fmt.Errorf("no cloud fault is called %q; the kinds are %s", f.Kind, strings.Join(FaultKinds(), ", "))
	}
	if f.Kind == DisabledAPI {
		var known bool
		if f.Match, known = serviceNamed(f.Match); !known || f.Count > 0 {
			return fmt.Errorf("%s lasts until it is cleared, and needs a --match that names a service, such as file or container.googleapis.com", f.Kind)
		}
	}
	if f.Count == 0 {
		f.Count = 1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.Kind == Random {
		s.chance = &chance{f.Rate, f.Seed, map[string]int{}}
	} else {
		s.faults = append(s.faults, &f)
	}
	return nil
}

// ClearFaults removes the faults that have yet to strike.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults, s.chance = nil, nil
}

// strikes reports whether a fault of the kind matches the call, and uses one strike up.
func (s *Server) strikes(kind string, c *call, pools ...string) bool {
	request := c.request.Method + " " + c.request.URL.Path
	struck := c.fate == kind || s.useFault(kind, c, append([]string{request}, pools...))
	if struck {
		s.struck = append(s.struck, Strike{kind, request})
	}
	return struck
}

func (s *Server) useFault(kind string, c *call, subjects []string) bool {
	for i, f := range s.faults {
		spared := (kind == Stockout || kind == PoolError) && f.Match == "" && strings.HasSuffix(c.method.ID, ".clusters.create")
		matches := slices.ContainsFunc(subjects, func(subject string) bool { return strings.Contains(subject, f.Match) })
		if f.Kind != kind || spared || !matches {
			continue
		}
		if f.Count--; f.Count == 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
		}
		return true
	}
	return false
}

// poolNames returns the name of the pool that a call creates, which is not in its path.
func (c *call) poolNames() []string {
	var body struct{ NodePool *struct{ Name string } }
	if c.decode(&body) != nil || body.NodePool == nil {
		return nil
	}
	return []string{body.NodePool.Name}
}

// refusal returns the error of a fault that stops a call before it has any effect.
func (s *Server) refusal(c *call) error {
	if c.fate = s.chance.roll(c); len(s.faults) == 0 && c.fate == "" {
		return nil
	}
	switch pools := c.poolNames(); {
	case slices.ContainsFunc(s.faults, disables(c.service)):
		return serviceDisabled(c)
	case s.strikes(ExpiredToken, c, pools...):
		err := refuse(http.StatusUnauthorized, "UNAUTHENTICATED", "authError", "Request had invalid authentication credentials. The access token has expired.")
		err.info = "ACCESS_TOKEN_EXPIRED"
		return err
	case c.mayConflict() && s.strikes(Conflict, c, pools...):
		return s.conflict(c)
	case s.strikes(ServerError, c, pools...):
		return unavailable()
	case s.strikes(RateLimit, c, pools...):
		err := refuse(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "rateLimitExceeded",
			"Quota exceeded for quota metric 'Requests' and limit 'Requests per minute' of service '%s.googleapis.com'.", c.service)
		err.info = "RATE_LIMIT_EXCEEDED"
		return err
	case !strings.HasSuffix(c.method.ID, ".testIamPermissions") && s.strikes(Permission, c, append(pools, permissionFor(c))...):
		err := forbidden("Required %q permission(s) for %q.", permissionFor(c), strings.TrimPrefix(c.request.URL.Path, "/"))
		err.info = "IAM_PERMISSION_DENIED"
		return err
	}
	return nil
}

// mayConflict reports whether a call starts an operation that another could be in the way of.
func (c *call) mayConflict() bool {
	return c.request.Method != http.MethodGet && (c.service == "container" && len(c.args) > 2 || c.service == "compute" && !strings.HasSuffix(c.method.ID, ".wait"))
}

// ownOperation is the least time that an operation of GKE's own takes.
const ownOperation = 300 * time.Millisecond

// conflict refuses a call for an operation that is in its way. In GKE that is a real one, which holds up other calls too.
func (s *Server) conflict(c *call) error {
	if c.service == "compute" {
		return refuse(http.StatusBadRequest, "FAILED_PRECONDITION", "resourceNotReady", "A resource that '%s' needs is not ready", c.request.URL.Path)
	}
	cl := s.clusters[ClusterRef{c.project, c.location, c.args[2]}]
	if cl == nil {
		return nil
	}
	s.start(c, "RESIZE_CLUSTER", cl, "", func(context.Context) error { time.Sleep(ownOperation); return nil }, func(error) {})
	return s.admit(cl, "")
}

// permissionFor names the IAM permission that guards a call.
func permissionFor(c *call) string {
	id := strings.NewReplacer("projects.locations.", "", ".insert", ".create", ".wait", ".get", ".batchGet", ".get", ".patch", ".update", "cloudresourcemanager", "resourcemanager").
		Replace(c.method.ID)
	switch pool := strings.Contains(id, ".nodePools."); {
	case id == "container.getServerConfig":
		return "container.clusters.list"
	case pool && c.request.Method == http.MethodGet:
		return "container.clusters.get"
	case pool || strings.HasPrefix(id, "container.clusters.set") || id == "container.clusters.updateMaster":
		return "container.clusters.update"
	}
	return id
}
