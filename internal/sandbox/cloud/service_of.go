package cloud

import (
	"cmp"
	"net/http"
)

// ServiceOf names the service whose host a request would go to, such as "container".
func (s *Server) ServiceOf(r *http.Request) string {
	c := &call{request: r}
	_ = s.route(c) // ServeHTTP reports it
	return cmp.Or(c.service, "unknown")
}
