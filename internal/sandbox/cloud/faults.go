package cloud

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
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
)

// FaultKinds lists the values of Fault.Kind.
func FaultKinds() []string {
	return []string{Stockout, Quota, Permission, RateLimit, ServerError, Drop, DisabledAPI}
}

// Fault is a failure that waits for the requests that it matches.
type Fault struct {
	Kind string `json:"kind"`
	// Match is part of "METHOD path" or of the name of a pool that is being created.
	// For a stock-out or a quota error that name is followed by " capacity=" and spot, reservation,
	// on-demand or flex-start. A permission fault also matches the name of the permission.
	// Empty matches all, except that a stock-out then spares the pools that come with a new cluster.
	Match string `json:"match,omitempty"`
	// Count is how many times it strikes. Zero is once; a negative count lasts until ClearFaults.
	Count int `json:"count,omitempty"`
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
	s.faults = append(s.faults, &f)
	return nil
}

// ClearFaults removes the faults that have yet to strike.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

// strikes reports whether a fault of the kind matches the call, and uses one strike up.
func (s *Server) strikes(kind string, c *call, pools ...string) bool {
	subjects := append([]string{c.request.Method + " " + c.request.URL.Path}, pools...)
	for i, f := range s.faults {
		spared := kind == Stockout && f.Match == "" && strings.HasSuffix(c.method.ID, ".clusters.create")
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
	if len(s.faults) == 0 {
		return nil
	}
	switch pools := c.poolNames(); {
	case slices.ContainsFunc(s.faults, disables(c.service)):
		return serviceDisabled(c)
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

// permissionFor names the IAM permission that guards a call.
func permissionFor(c *call) string {
	id := strings.NewReplacer("projects.locations.", "", ".insert", ".create", ".wait", ".get", ".patch", ".update", "cloudresourcemanager", "resourcemanager").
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
