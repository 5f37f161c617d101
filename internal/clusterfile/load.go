// Package clusterfile reads and writes the cluster file.
//
// The file's keys are the json tags of spec.Cluster, so a new field needs no
// change here. Other tags say how a value is read:
//
//	path:"true"     a relative path starts at the file's folder
//	release:"true"  0.17.8 means v0.17.8
//	enum:"a-b,c"    letter case, hyphens and underscores do not matter
//	nonzero:"true"  0 is refused, since in the spec it stands for a key that is absent
//	list:"true"     a list is read as its entries with commas between them
package clusterfile

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// APIVersion is the version of the format.
const APIVersion = "slipway/v1"

// document is the file: a cluster, and the keys that only a file has.
type document struct {
	APIVersion string `json:"apiVersion"`
	ClusterID  string `json:"cluster_id,omitempty"`
	spec.Cluster
}

// File is a cluster file that has been read.
type File struct {
	// Cluster may lack a name and a project, which not every use of a file needs.
	Cluster *spec.Cluster

	name     string
	places   map[string]manifest.Position // by path, as in "pools[1].type"
	unread   map[string]bool              // paths that have a mistake already, so that it causes no others
	mistakes []mistake
}

// Load reads the file at path, or stdin if path is "-". If adjust is not nil,
// it may change the cluster before that is validated.
//
// The error is a spec.Problems of every mistake. If the file could be read in
// spite of them it is returned too, so that the caller can look for more.
func Load(path string, stdin io.Reader, adjust func(*spec.Cluster)) (*File, error) {
	f := &File{name: path, places: map[string]manifest.Position{}, unread: map[string]bool{}}
	var text []byte
	var err error
	if path == "-" {
		f.name = "<stdin>"
		text, err = manifest.Read(f.name, stdin)
	} else {
		text, err = manifest.ReadFile(path)
	}
	if err != nil {
		return nil, f.Explain(err)
	}
	root, err := manifest.Parse(f.name, text)
	if root == nil && err != nil {
		return nil, f.Explain(err)
	}
	f.mistakes, _ = f.locate(err)
	if !f.checkFormat(root) {
		return nil, f.Explain(nil)
	}

	var doc document
	d := decoder{File: f, folder: filepath.Dir(path), toolkit: map[string]*manifest.Node{}}
	d.decode(root, reflect.ValueOf(&doc).Elem(), "", "")
	if len(f.mistakes) > maxMistakes {
		return nil, f.Explain(nil)
	}
	f.Cluster = &doc.Cluster
	d.foldToolkitKeys(f.Cluster)
	f.foldClusterID(doc.ClusterID)
	problems := tidyPools(f.Cluster.Pools)
	if adjust != nil {
		adjust(f.Cluster)
	}
	problems = append(problems, slices.DeleteFunc(f.Cluster.Validate(), func(p spec.Problem) bool {
		return p.Path == "name" && f.Cluster.Name == "" || p.Path == "project" && f.Cluster.Project == ""
	})...)
	found, _ := f.locate(problems.Err())
	for _, m := range found {
		f.mistakes, f.unread[m.Path] = append(f.mistakes, m), m.Path != ""
	}
	return f, f.Explain(nil)
}

// checkFormat reports whether the document is worth reading as a cluster file.
// In any other kind of file, every key would be a mistake.
func (f *File) checkFormat(root *manifest.Node) bool {
	if root == nil {
		f.addf(manifest.Position{}, "", "the file is empty; `slipway init` writes one to start from")
		return false
	}
	keys, ok := root.Value.(map[string]any)
	i := slices.IndexFunc(root.Children, func(n *manifest.Node) bool { return n.Key == "apiVersion" })
	switch {
	case !ok:
		f.addf(root.At, "", "a cluster file holds keys and values, starting with `apiVersion: %s`, but this is %s", APIVersion, root.Describe())
		return false
	case keys["blueprint_name"] != nil:
		f.addf(root.At, "", "this is a Cluster Toolkit blueprint; `slipway import` turns one into a cluster file")
		return false
	case keys["apiVersion"] == nil:
		f.addf(root.At, "apiVersion", "this is required; start the file with `apiVersion: %s`", APIVersion)
		return true
	}
	version := root.Children[i]
	var number int
	_, _ = fmt.Sscanf(version.Text, "slipway/v%d", &number) // It stays 0 for anything else.
	switch {
	case strings.EqualFold(version.Text, APIVersion):
		return true
	case number > 1:
		f.addf(version.At, "apiVersion", "this slipway reads %s, and the file is %s; upgrade slipway", APIVersion, version.Text)
		return false
	case keys["kind"] != nil && keys["metadata"] != nil:
		f.addf(version.At, "", "this is a Kubernetes manifest; name it under apply_manifests in a cluster file, which `slipway init` writes")
		return false
	}
	f.addf(version.At, "apiVersion", "%q is not %s", version.Text, APIVersion)
	return true
}

// foldClusterID fills in the name, the project and the zone.
func (f *File) foldClusterID(id string) {
	if id == "" {
		return
	}
	c := f.Cluster
	c.MustExist = true
	project, location, name, err := ParseClusterID(id)
	if err != nil {
		f.addf(f.places["cluster_id"], "cluster_id", "%v", err)
		f.unread["name"], f.unread["project"] = c.Name == "", c.Project == ""
		return
	}
	if c.Name != "" && c.Name != name {
		f.addf(f.places["name"], "name", "cluster_id names the cluster %s; leave one of the two out", name)
	}
	// A regional cluster's ID does not say which zone holds the nodes.
	if c.Zone != "" && c.Zone != location && spec.Region(c.Zone) != location {
		f.addf(f.places["zone"], "zone", "cluster_id puts the cluster in %s; leave one of the two out", location)
	}
	for _, key := range []string{"name", "project", "zone"} {
		f.standsFor("cluster_id", key)
	}
	c.Name, c.Project, c.Zone = name, cmp.Or(c.Project, project), cmp.Or(c.Zone, location)
}

// ParseClusterID reads projects/PROJECT/locations/LOCATION/clusters/NAME.
func ParseClusterID(id string) (project, location, name string, err error) {
	parts := strings.Split(id, "/")
	if len(parts) != 6 || parts[0] != "projects" || parts[2] != "locations" && parts[2] != "zones" || parts[4] != "clusters" {
		return "", "", "", fmt.Errorf("%q is not of the form projects/PROJECT/locations/LOCATION/clusters/NAME", id)
	}
	project, location, name = parts[1], parts[3], parts[5]
	return project, location, name, cmp.Or(spec.CheckProject(project), spec.CheckLocation(location), spec.CheckName(name, spec.MaxGKEName))
}

// standsFor has problems with a key that the file lacks point at the key that set it.
func (f *File) standsFor(written, path string) {
	if _, ok := f.places[path]; !ok {
		f.places[path] = f.places[written]
	}
}
