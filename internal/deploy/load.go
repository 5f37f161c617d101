package deploy

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

const (
	manifestsKey = "apply_manifests"
	chartsKey    = "charts"
	// readers bounds the sources that are read at once.
	readers = 16
)

// loading is a Set in the making.
type loading struct {
	Set
	sources  []*source
	problems spec.Problems
}

// source is an entry whose objects are yet to be read.
type source struct {
	spec.Manifest
	group *group
	// path is the entry's key, and field the key of its file.
	path, field string

	objects []manifest.Object
	err     error
}

// Load reads and renders every source of add-ons that have been validated. It reaches the network
// only for manifests at URLs. The error holds every mistake, as spec.Problems.
func Load(ctx context.Context, loader *manifest.Loader, a spec.Addons) (*Set, error) {
	l := &loading{}
	l.manifests(a.ApplyManifests)
	l.gib(a.GIB, a.TargetArchitecture)
	l.asapdLite(a.ASAPDLite)
	l.identities(a.ServiceAccountAnnotations)
	l.certManager(a.CertManager)
	l.gpuOperator(a.GPUOperator)
	l.draDriver(a.NvidiaDRADriver, a.GPUOperator)
	l.charts(a.Charts)

	var reads errgroup.Group
	reads.SetLimit(readers)
	for _, s := range l.sources {
		reads.Go(func() error {
			s.objects, s.err = s.read(ctx, loader)
			return context.Cause(ctx)
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	for _, s := range l.sources {
		l.report(s.path+"."+s.field, s.err)
		for _, o := range s.objects {
			l.take(s, o)
		}
	}
	l.findRepeats()
	if len(l.problems) > 0 {
		return nil, l.problems
	}
	return new(l.Set), nil
}

func (l *loading) group(key string) *group {
	g := &group{key: key}
	l.groups = append(l.groups, g)
	return g
}

func (l *loading) manifests(entries []spec.Manifest) {
	if entries == nil {
		return
	}
	g := l.group(manifestsKey)
	for i, m := range entries {
		if !spec.Off(m.Enable) {
			field := "source"
			if m.Source == "" {
				field = "content"
			}
			l.sources = append(l.sources, &source{Manifest: m, group: g, path: fmt.Sprintf("%s[%d]", manifestsKey, i), field: field})
		}
	}
	if slices.ContainsFunc(entries, func(m spec.Manifest) bool { return spec.Off(m.ServerSideApply) }) {
		l.notes = append(l.notes, "server_side_apply: false has no effect: slipway always applies on the server, which is how it knows whose each field is")
	}
}

func (s *source) read(ctx context.Context, loader *manifest.Loader) ([]manifest.Object, error) {
	vars, err := manifest.VarsFrom(s.TemplateVars)
	if err != nil {
		return nil, err
	}
	return loader.Load(ctx, manifest.Source{Content: s.Content, Name: cmp.Or(s.Name, s.path+".content"), Path: s.Source, Vars: vars})
}

// report turns each error in err into a problem: at its own line if it has one, and otherwise at path.
func (l *loading) report(path string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok { // Only the outermost error is to be opened.
		for _, each := range joined.Unwrap() {
			l.report(path, each)
		}
	} else if at, ok := errors.AsType[*manifest.Error](err); ok && at.Origin.Line > 0 {
		l.problems = append(l.problems, spec.Problem{Path: path, Where: at.Origin.String(), Message: at.Err.Error()})
	} else if err != nil {
		l.problems.Addf(path, "%v", err)
	}
}

func (l *loading) take(s *source, o manifest.Object) {
	it := item{
		Want: kube.Stated(o.Unstructured), path: s.path, where: o.Origin.String(),
		namespace: s.Namespace, noWait: spec.Off(s.WaitForRollout), timeout: s.Timeout,
	}
	if o.GetName() == "" {
		it.problemf(&l.problems, "this %s has no metadata.name, which is how slipway finds it again; generateName will not do", o.GetKind())
		return
	}
	if o.GetKind() == "Secret" && o.GetAPIVersion() == "v1" {
		l.checkSecret(s.path, o)
	}
	if t, builtin := scheme.Scheme.AllKnownTypes()[o.GroupVersionKind()]; builtin {
		manifest.Unquote(o.Object, t)
	}
	s.group.items = append(s.group.items, it)
}

// checkSecret finds what the API server would refuse in words that quote the value.
func (l *loading) checkSecret(path string, o manifest.Object) {
	for _, field := range []string{"data", "stringData"} {
		values, ok := o.Object[field].(map[string]any)
		if !ok && o.Object[field] != nil {
			l.report(path, o.At(field).Errorf("%s must hold keys and values", field))
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if len(l.problems) >= manifest.MaxProblems {
				return
			}
			text, ok := values[key].(string)
			if !ok && values[key] != nil {
				l.report(path, o.At(field, key).Errorf("the value of %q must be text; put it in quotes", key))
			} else if _, err := base64.StdEncoding.DecodeString(text); err != nil && field == "data" {
				l.report(path, o.At(field, key).Errorf("the value of %q is not base64; plain text goes under stringData", key))
			}
		}
	}
}

func (l *loading) findRepeats() {
	kinds, seen := newKinds(nil, l.definitions()), owners{}
	for _, g := range l.groups {
		for _, it := range g.items {
			if g.key != identitiesKey {
				it.Unstructured = kinds.place(it.Unstructured, it.namespace)
				seen.add(it, &l.problems)
			}
		}
	}
	for i, r := range l.releases {
		if first := slices.IndexFunc(l.releases, func(other *release) bool { return other.Ref == r.Ref }); first < i {
			l.problems.Addf(r.path, "release %s is already defined by %s; keep one of the two", r.Ref, l.releases[first].path)
		}
	}
}

func (l *loading) charts(entries []spec.Chart) {
	if entries == nil {
		return
	}
	l.chartKeys = append(l.chartKeys, chartsKey)
	for i, c := range entries {
		if spec.Off(c.Enable) {
			continue
		}
		r := &release{
			Ref: helm.Ref{Namespace: cmp.Or(c.Namespace, metav1.NamespaceDefault), Name: c.Name},
			key: chartsKey, path: fmt.Sprintf("%s[%d]", chartsKey, i), noWait: spec.Off(c.WaitForRollout), timeout: c.Timeout,
		}
		if c.Path != "" {
			var err error
			r.local, err = helm.LoadChart(c.Path)
			l.report(r.path+".path", err)
		} else {
			r.source = helm.Source{Repository: c.Repository, Chart: cmp.Or(c.Chart, c.Name), Version: c.Version}
			l.report(r.path+".repository", helm.CheckRepository(c.Repository))
		}
		for n, file := range c.ValuesFiles {
			values, err := readValues(file)
			l.report(fmt.Sprintf("%s.values_files[%d]", r.path, n), err)
			r.values = r.values.With(values)
		}
		l.release(r, c.Values)
	}
}

// release adds r, with the user's values over those that it has.
func (l *loading) release(r *release, overrides map[string]any) {
	values, err := helm.ValuesOf(overrides)
	l.report(r.path+".values", err)
	l.report(r.path+".version", helm.CheckVersion(r.source.Version))
	r.values = r.values.With(values)
	l.releases = append(l.releases, r)
}

func readValues(file string) (helm.Values, error) {
	if manifest.IsURL(file) {
		return nil, errors.New("a values file must be local; download it and give its path")
	}
	return helm.ReadValues(file)
}

// storable rewrites a placed object as the API server would store it, so that the two can be compared.
func storable(obj *unstructured.Unstructured) *unstructured.Unstructured {
	// These are in whatever was saved with `kubectl get -o yaml`, and an apply that has them is refused.
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	if obj.GetKind() == "CustomResourceDefinition" || builtinKind(obj) {
		delete(obj.Object, "status")
	}
	plain, ok := obj.Object["stringData"].(map[string]any)
	if !ok || obj.GetKind() != "Secret" || obj.GetAPIVersion() != "v1" {
		return obj
	}
	// A key that is applied as stringData is never removed from data.
	data := map[string]any{}
	if encoded, ok := obj.Object["data"].(map[string]any); ok {
		maps.Copy(data, encoded)
	}
	for key, value := range plain {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	obj.Object["data"] = data
	delete(obj.Object, "stringData")
	return obj
}
