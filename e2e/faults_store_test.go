package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// objectStore stands in for a Kubernetes API where only the cloud is under test, so that
// exit codes mean something. It keeps what it is given, and all of it is ready at once.
type objectStore struct {
	mu      sync.Mutex
	objects map[string]*unstructured.Unstructured // by path
	writes  int
}

var objectPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))??(?:/([^/]+)(?:/([^/]+))?)?$`)

const (
	namespacedKinds = "ConfigMap DaemonSet Deployment Event Lease PersistentVolumeClaim Pod Secret Service ServiceAccount"
	clusterKinds    = "CustomResourceDefinition GKENetworkParamSet Namespace Network Node PersistentVolume Storage"
)

func (s *objectStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	reply, err := s.answer(r)
	if err != nil {
		status := err.Status()
		status.Kind, status.APIVersion = "Status", "v1"
		w.WriteHeader(int(status.Code))
		reply = status
	} else if r.URL.Query().Has("watch") {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *objectStore) answer(r *http.Request) (any, *apierrors.StatusError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts := objectPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
	}
	gv, namespace, resource, name := schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3], parts[4], parts[5]
	var served metav1.APIResourceList
	for _, kind := range strings.Fields(namespacedKinds + " " + clusterKinds) {
		plural, _ := meta.UnsafeGuessKindToResource(gv.WithKind(kind))
		if kind != "Storage" || s.objects["customresourcedefinitions/storages."+gv.Group] != nil {
			served.APIResources = append(served.APIResources, metav1.APIResource{Name: plural.Resource, Kind: kind, Namespaced: slices.Contains(strings.Fields(namespacedKinds), kind)})
		}
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource })
	switch {
	case gv.Group == "kueue.x-k8s.io" || gv.Group == "jobset.x-k8s.io" || resource != "" && i < 0:
		return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
	case resource == "":
		return served, nil
	case r.Method != http.MethodGet && r.Method != http.MethodDelete:
		return s.write(r, resource, namespace, name)
	case name == "":
		selector, _ := labels.Parse(r.URL.Query().Get("labelSelector"))
		_, only, _ := strings.Cut(r.URL.Query().Get("fieldSelector"), "metadata.name=")
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(gv.WithKind(served.APIResources[i].Kind + "List"))
		for _, key := range slices.Sorted(maps.Keys(s.objects)) {
			obj := s.objects[key]
			if strings.HasPrefix(key, path.Join(resource, namespace)+"/") && selector.Matches(labels.Set(obj.GetLabels())) && cmp.Or(only, obj.GetName()) == obj.GetName() {
				list.Items = append(list.Items, *obj)
			}
		}
		return list, nil
	}
	key := path.Join(resource, namespace, name)
	obj := s.objects[key]
	if obj == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name)
	}
	if r.Method == http.MethodDelete {
		delete(s.objects, key)
	}
	return obj, nil
}

func (s *objectStore) write(r *http.Request, resource, namespace, name string) (any, *apierrors.StatusError) {
	body, _ := io.ReadAll(r.Body)
	if typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil); err == nil && !json.Valid(body) {
		typed.GetObjectKind().SetGroupVersionKind(*kind) // It was protobuf.
		body, _ = json.Marshal(typed)
	}
	if old := s.objects[path.Join(resource, namespace, name)]; old != nil && r.Method == http.MethodPatch {
		before, _ := old.MarshalJSON()
		if steps, err := jsonpatch.DecodePatch(body); err == nil {
			body, _ = steps.Apply(before)
		} else {
			body, _ = jsonpatch.MergePatch(before, body)
		}
	}
	obj := &unstructured.Unstructured{}
	if err := obj.UnmarshalJSON(body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	key := path.Join(resource, namespace, obj.GetName())
	if s.objects[key] != nil && r.Method == http.MethodPost {
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{Resource: resource}, obj.GetName())
	}
	obj.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: r.URL.Query().Get("fieldManager"), Time: new(metav1.Now())}})
	if strings.HasPrefix(resource, "persistentvolume") {
		obj.Object["status"] = map[string]any{"phase": "Bound"}
		for _, volume := range s.objects {
			if claim, _, _ := unstructured.NestedString(volume.Object, "spec", "claimRef", "name"); claim == obj.GetName() {
				_ = unstructured.SetNestedField(obj.Object, volume.GetName(), "spec", "volumeName")
			}
		}
	}
	if resource == "daemonsets" {
		obj.SetGeneration(1)
		for _, field := range strings.Fields("observedGeneration desiredNumberScheduled currentNumberScheduled updatedNumberScheduled numberAvailable numberReady") {
			_ = unstructured.SetNestedField(obj.Object, int64(1), "status", field)
		}
	}
	if !r.URL.Query().Has("dryRun") {
		s.writes++
		obj.SetResourceVersion(fmt.Sprint(s.writes))
		s.objects[key] = obj
	}
	return obj, nil
}
