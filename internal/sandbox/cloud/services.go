package cloud

import (
	"slices"
	"strings"
)

const googleAPIs = ".googleapis.com"

// serviceNamed takes a service's name with or without its domain, and reports whether the sandbox knows it.
func serviceNamed(name string) (string, bool) {
	service := strings.TrimSuffix(name, googleAPIs)
	return service, slices.Contains(absentServices(), service) || slices.ContainsFunc(apis(""), func(a *api) bool { return a.service == service })
}

func disables(service string) func(*Fault) bool {
	return func(f *Fault) bool { return f.Kind == DisabledAPI && f.Match == service }
}

func serviceDisabled(c *call) error {
	service, project := c.service+googleAPIs, c.project
	if project == "" { // a bucket's path names none
		project = demoProject
	}
	link := "https://console.developers.google.com/apis/api/" + service + "/overview?project=" + project
	err := forbidden("%s has not been used in project %s before or it is disabled. Enable it by visiting %s then retry. "+
		"If you enabled this API recently, wait a few minutes for the action to propagate to our systems and retry.", service, project, link)
	err.reason, err.info = "accessNotConfigured", "SERVICE_DISABLED"
	err.metadata = map[string]string{"service": service, "consumer": "projects/" + project, "activationUrl": link}
	return err
}

type serviceState struct {
	Name   string `json:"name"`
	Parent string `json:"parent"`
	State  string `json:"state"`
	Config struct {
		Name string `json:"name"`
	} `json:"config"`
}

func (s *Server) getService(c *call) (any, error) { return s.serviceState(c, c.args[2]) }

// maxBatch is how many services one request may name.
const maxBatch = 30

func (s *Server) getServices(c *call) (any, error) {
	names := c.query["names"]
	if len(names) > maxBatch {
		return nil, invalid("A single request can get a maximum of %d services at a time.", maxBatch)
	}
	var out struct {
		Services []any `json:"services,omitempty"`
	}
	for _, full := range names {
		name, inParent := strings.CutPrefix(full, "projects/"+c.args[1]+"/services/")
		if !inParent {
			return nil, invalid("The parent of service %s does not match projects/%s.", full, c.args[1])
		}
		state, err := s.serviceState(c, name)
		if err != nil {
			return nil, err
		}
		out.Services = append(out.Services, state)
	}
	return out, nil
}

// serviceState finds every API enabled, except those that a fault has disabled.
func (s *Server) serviceState(c *call, name string) (any, error) {
	service, qualified := strings.CutSuffix(name, googleAPIs)
	if !qualified || !isName(service) {
		return nil, forbidden("Permission denied to get service [%s]", name)
	}
	out := serviceState{Parent: "projects/" + projectNumber(c.project), State: "ENABLED"}
	out.Name, out.Config.Name = out.Parent+"/services/"+name, name
	if slices.ContainsFunc(s.faults, disables(service)) {
		out.State = "DISABLED"
	}
	return out, nil
}
