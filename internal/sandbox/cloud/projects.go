package cloud

import (
	"hash/fnv"
	"strconv"
)

const demoProject, demoNumber = "demo-project", "123456789012"

var isProjectNumber = pattern(`[0-9]+`)

// projectNumber gives every project id a stable number of twelve digits.
func projectNumber(id string) string {
	if id == demoProject {
		return demoNumber
	}
	h := fnv.New64a()
	_, _ = h.Write([]byte(id)) // a hash takes every write
	return strconv.FormatUint(200_000_000_000+h.Sum64()%800_000_000_000, 10)
}

// projectID resolves a project's id or number. Any well-formed id exists.
func (s *Server) projectID(project string) (string, error) {
	if isProjectNumber(project) {
		if id := s.projects[project]; id != "" {
			return id, nil
		}
		return "", forbidden("Permission denied on resource project %s.", project)
	}
	if err := checkName("project", project, 30); err != nil {
		return "", err
	}
	if number := projectNumber(project); s.projects[number] == "" {
		s.projects[number] = project
		s.furnish(project)
	}
	return project, nil
}

// getProject answers with the fields of both v1 and v3; each keeps its own when rendered.
func getProject(c *call) (any, error) {
	number := projectNumber(c.project)
	name := "projects/" + number
	if c.version == "v1" {
		name = c.project // v1's name is the display name
	}
	return map[string]string{
		"name": name, "displayName": c.project, "projectId": c.project, "projectNumber": number,
		"state": "ACTIVE", "lifecycleState": "ACTIVE",
	}, nil
}
