package cloud

import (
	"cmp"
	"path"
	"slices"
	"strings"

	registry "google.golang.org/api/artifactregistry/v1"
)

func (k key) repositoryName() string { return k.parent() + "/repositories/" + k.name }

func isMultiRegion(location string) bool {
	return slices.Contains([]string{"us", "europe", "asia"}, location)
}

// gcrLocation returns where the repository behind a gcr.io host must be, or "" for any other name.
func gcrLocation(name string) string {
	return map[string]string{"gcr.io": "us", "us.gcr.io": "us", "eu.gcr.io": "europe", "asia.gcr.io": "asia"}[name]
}

func (s *Server) createRepository(c *call) (any, error) {
	k, repo := c.at(), &registry.Repository{}
	k.name = c.query.Get("repositoryId")
	if err := c.decodeLabelled(repo, "repository"); err != nil {
		return nil, err
	}
	switch gcr := gcrLocation(k.name); {
	case gcr == "" && checkName("", k.name, maxComputeName) != nil:
		return nil, checkName("repository_id", k.name, maxComputeName)
	case gcr != "" && (gcr != k.location || repo.Format != "DOCKER"):
		return nil, invalidField("repository_id", k.name, "It must be a Docker repository in the location %s.", gcr)
	case repo.Format == "" || repo.Format == "FORMAT_UNSPECIFIED":
		return nil, invalidField("repository.format", repo.Format, "A format is required.")
	case s.repositories[k] != nil:
		return nil, alreadyExists("the repository already exists")
	}
	repo.Name, repo.Mode, repo.CreateTime = k.repositoryName(), cmp.Or(repo.Mode, "STANDARD_REPOSITORY"), now()
	repo.UpdateTime, repo.RegistryUri = repo.CreateTime, k.location+"-"+strings.ToLower(repo.Format)+".pkg.dev/"+k.project+"/"+k.name
	repo.RegistryUri = path.Join(s.opts.Registry, repo.RegistryUri)
	s.repositories[k] = repo
	return s.startLongOperation(c, k.parent(), "google.devtools.artifactregistry.v1.Repository", func() any { return repo }), nil
}

func (s *Server) getRepository(c *call) (any, error) {
	if repo := s.repositories[c.at()]; repo != nil {
		return repo, nil
	}
	return nil, notFound("Requested entity was not found.")
}

func (s *Server) listRepositories(c *call) (any, error) {
	return listIn(c, "repositories", s.repositories)
}

func (s *Server) deleteRepository(c *call) (any, error) {
	if _, err := s.getRepository(c); err != nil {
		return nil, err
	}
	return s.startLongOperation(c, c.at().parent(), emptyMessage, func() any {
		delete(s.repositories, c.at())
		return struct{}{}
	}), nil
}
