package gcp

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
)

// DisabledAPIs returns those of the APIs, such as file.googleapis.com, that a project has not enabled. It takes up to 30.
func (c *Client) DisabledAPIs(ctx context.Context, project string, apis []string) ([]string, error) {
	type reply struct {
		Services []struct{ Name, State string }
	}
	// Each service would otherwise come with its whole configuration.
	parent, query := "projects/"+project+"/services", url.Values{"fields": {"services(name,state)"}}
	for _, api := range apis {
		query.Add("names", parent+"/"+api)
	}
	usage := c.service("SERVICEUSAGE", "https://serviceusage.googleapis.com/", "v1/")
	found, err := send[reply](ctx, usage, http.MethodGet, parent+":batchGet?"+query.Encode(), nil)
	if err != nil {
		return nil, wrap(err, "read the APIs of project "+project)
	}
	disabled := slices.Clone(apis)
	for _, s := range found.Services {
		disabled = slices.DeleteFunc(disabled, func(api string) bool { return s.State == "ENABLED" && api == path.Base(s.Name) })
	}
	return disabled, nil
}

// LackedPermissions returns those of the permissions that the caller does not hold on a project as a whole.
func (c *Client) LackedPermissions(ctx context.Context, project string, permissions []string) ([]string, error) {
	type list struct {
		Permissions []string `json:"permissions"`
	}
	held, err := send[list](ctx, c.resourceManager(), http.MethodPost, "projects/"+project+":testIamPermissions", list{permissions})
	if err != nil {
		return nil, wrap(err, "test your permissions on project "+project)
	}
	return slices.DeleteFunc(slices.Clone(permissions), func(p string) bool { return slices.Contains(held.Permissions, p) }), nil
}
