package cloud

import (
	"regexp"
	"strings"
	"sync"
)

var isExperimentID = pattern(`[a-z0-9][a-z0-9-]{0,127}`)

// displayNameFilter is the one filter that is emulated, with which clients look a TensorBoard up.
var displayNameFilter = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:display_name|displayName) *= *(?:"([^"]*)"|([^" ]+))$`)
})

// vertexResource is the fields that a TensorBoard and an experiment share.
// Google's generated package for Vertex AI is too large to link for them.
type vertexResource struct {
	Name        string            `json:"name"`
	DisplayName string            `json:"displayName,omitempty"`
	Description string            `json:"description,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Etag        string            `json:"etag"`
	CreateTime  string            `json:"createTime"`
	UpdateTime  string            `json:"updateTime"`
}

type tensorboard struct {
	vertexResource
	IsDefault   bool `json:"isDefault,omitempty"`
	experiments map[string]*vertexResource
}

func (r *vertexResource) created(name string) {
	r.Name, r.Etag, r.CreateTime = name, newEtag(), now()
	r.UpdateTime = r.CreateTime
}

// vertexParent holds the project's number, as all of Vertex AI's names do.
func vertexParent(k key) string {
	return key{project: projectNumber(k.project), location: k.location}.parent()
}

// createTensorboard makes a new one each time: the server picks the id, and display names may repeat.
func (s *Server) createTensorboard(c *call) (any, error) {
	k, board := c.at(), &tensorboard{experiments: map[string]*vertexResource{}}
	if err := c.decodeLabelled(board, "tensorboard"); err != nil {
		return nil, err
	}
	if n := len([]rune(board.DisplayName)); n == 0 || n > 128 {
		return nil, invalidField("tensorboard.display_name", board.DisplayName, "It is required, and has at most 128 characters.")
	}
	k.name = newID()
	board.created(vertexParent(k) + "/tensorboards/" + k.name)
	return s.startLongOperation(c, board.Name, "google.cloud.aiplatform.v1.Tensorboard", func() any {
		s.tensorboards[k] = board
		return board
	}), nil
}

func (s *Server) onTensorboard(h func(*call, *tensorboard) (any, error)) handler {
	return func(c *call) (any, error) {
		if board := s.tensorboards[c.at()]; board != nil {
			return h(c, board)
		}
		return nil, notFound("The Tensorboard does not exist.")
	}
}

func getTensorboard(_ *call, board *tensorboard) (any, error) { return board, nil }

func (s *Server) listTensorboards(c *call) (any, error) {
	match := displayNameFilter().FindStringSubmatch(strings.TrimSpace(c.query.Get("filter")))
	if match == nil {
		return listIn(c, "tensorboards", s.tensorboards)
	}
	named := map[key]*tensorboard{}
	for k, board := range s.tensorboards {
		if board.DisplayName == match[1]+match[2] {
			named[k] = board
		}
	}
	c.query.Del("filter")
	return listIn(c, "tensorboards", named)
}

func (s *Server) deleteTensorboard(c *call, _ *tensorboard) (any, error) {
	return s.startLongOperation(c, vertexParent(c.at()), emptyMessage, func() any {
		delete(s.tensorboards, c.at())
		return struct{}{}
	}), nil
}

func createExperiment(c *call, board *tensorboard) (any, error) {
	id, experiment := c.query.Get("tensorboardExperimentId"), &vertexResource{}
	switch err := c.decodeLabelled(experiment, "tensorboard_experiment"); {
	case err != nil:
		return nil, err
	case !isExperimentID(id):
		return nil, invalidField("tensorboard_experiment_id", id, "Must be 1-128 lowercase letters, digits and hyphens.")
	case board.experiments[id] != nil:
		return nil, alreadyExists("The TensorboardExperiment %s already exists.", id)
	}
	experiment.created(board.Name + "/experiments/" + id)
	board.experiments[id] = experiment
	return experiment, nil
}

func getExperiment(c *call, board *tensorboard) (any, error) {
	if experiment := board.experiments[c.args[3]]; experiment != nil {
		return experiment, nil
	}
	return nil, notFound("The TensorboardExperiment does not exist.")
}

func listExperiments(c *call, board *tensorboard) (any, error) {
	if c.query.Get("filter") != "" || c.query.Get("orderBy") != "" {
		return nil, notEmulated("filter and orderBy")
	}
	return pageIn(c, "tensorboardExperiments", board.experiments)
}
