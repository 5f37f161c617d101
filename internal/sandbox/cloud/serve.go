package cloud

import (
	"crypto/subtle"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud/discovery"
)

const maxBodyBytes = 4 << 20

// call is a request that has passed its discovery document's checks.
type call struct {
	request          *http.Request
	service, version string
	method           *discovery.Method
	// args are the path's variables, in order.
	args  []string
	query url.Values
	body  []byte
	// project is the project's id, even where the request gave its number.
	project string
	// location is the region, zone, "global" or "-" in the path.
	location string
	// fate is the kind of fault that chance has picked for it, if any.
	fate string
}

// handler answers a call with the Server's lock held.
type handler func(*call) (any, error)

// decode reads the body into each of the targets.
func (c *call) decode(targets ...any) error {
	if len(c.body) == 0 {
		return nil
	}
	for _, target := range targets {
		if err := json.Unmarshal(c.body, target); err != nil {
			return invalid("Invalid JSON payload received: %v.", err)
		}
	}
	return nil
}

// ServeHTTP answers a Google API request. To drop a reply it panics with
// http.ErrAbortHandler, which net/http takes as an order to close the connection.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{request: r}
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	response, err := s.serve(c)
	switch {
	case err != nil:
		writeError(w, c.service, err)
	case response == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		_, _ = w.Write(response) // a client that has gone needs no answer
	}
}

func (s *Server) serve(c *call) ([]byte, error) {
	token, bearer := strings.CutPrefix(c.request.Header.Get("Authorization"), "Bearer ")
	if !bearer || subtle.ConstantTimeCompare([]byte(token), []byte(s.opts.Token)) != 1 {
		return nil, unauthenticated()
	}
	if err := s.route(c); err != nil {
		return nil, err
	}
	if err := c.read(); err != nil {
		return nil, err
	}
	selection, err := c.method.Select(c.query.Get("fields"))
	if err != nil {
		return nil, invalid("Request contains an invalid argument: %v.", err)
	}
	response, err := s.dispatch(c)
	if err != nil || c.method.Response == nil {
		return nil, err
	}
	return c.method.Render(response, selection)
}

func (c *call) read() (err error) {
	if c.query, err = url.ParseQuery(c.request.URL.RawQuery); err == nil {
		err = c.method.CheckQuery(c.query)
	}
	if err != nil {
		return invalid("Invalid query received: %v.", err)
	}
	if alt := c.query.Get("alt"); alt != "" && alt != "json" {
		return notEmulated("alt=" + alt)
	}
	if c.body, err = io.ReadAll(http.MaxBytesReader(nil, c.request.Body, maxBodyBytes)); err == nil {
		err = c.method.CheckBody(c.body)
	}
	if err != nil {
		return invalid("Invalid JSON payload received: %v.", err)
	}
	return nil
}

// dispatch runs the handler, and encodes its answer while the state is still locked.
func (s *Server) dispatch(c *call) ([]byte, error) {
	handle := s.handlers[c.method.ID]
	if handle == nil {
		return nil, notEmulated(c.method.ID)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, unavailable()
	}
	if err := s.scope(c); err != nil {
		return nil, err
	}
	if err := s.refusal(c); err != nil {
		return nil, err
	}
	if c.mayBePartial() && s.strikes(PartialList, c) {
		return json.Marshal(s.partialList(c))
	}
	response, err := handle(c)
	// Chance loses any reply, and a fault that was asked for only that of a write which took effect.
	if (c.fate == Drop || err == nil && c.request.Method != http.MethodGet) && s.strikes(Drop, c, c.poolNames()...) {
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(response)
}

// scope works out the project and location of a call.
func (s *Server) scope(c *call) (err error) {
	project := c.query.Get("project")
	switch c.service {
	case "storage":
	case "serviceusage":
		if project = c.args[1]; c.args[0] != "projects" {
			return notEmulated("the services of " + c.args[0])
		}
	default:
		project = c.args[0]
	}
	if project != "" {
		if c.project, err = s.projectID(project); err != nil {
			return err
		}
	}
	return s.locate(c)
}

func (s *Server) locate(c *call) error {
	switch c.service {
	case "storage", "serviceusage", "cloudresourcemanager":
		return nil
	case "compute":
		if strings.Contains(c.method.Path, "/global/") {
			c.args = slices.Insert(c.args, 1, global) // where the other scopes have their variable
		}
	}
	c.location = c.args[1]
	exists := isRegion(c.location) || isZone(c.location) || c.location == "-" && strings.HasSuffix(c.method.ID, ".list")
	switch c.service {
	case "aiplatform":
		exists = isRegion(c.location)
	case "artifactregistry":
		exists = isRegion(c.location) || isMultiRegion(c.location)
	case "compute":
		exists = exists || c.location == global
		if isRegion(c.location) {
			s.openRegion(c.project, c.location)
		}
	}
	if !exists {
		return invalid("Location %q does not exist.", c.location)
	}
	return nil
}

// covers reports whether a list call asks for what is in a project and location.
func (c *call) covers(project, location string) bool {
	return project == c.project && (c.location == "-" || c.location == location)
}
