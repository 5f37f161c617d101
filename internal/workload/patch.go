package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"github.com/slipway-dev/slipway/internal/manifest"
)

// ReadPatch returns, as JSON, a file that holds part of a pod template. With no path there is no patch.
func ReadPatch(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	text, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Mappings(path, text)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, manifest.Origin{File: path}.Errorf("is empty; %s", patchForm)
	case len(documents) > 1:
		return nil, documents[1].Origin.Errorf("a second document starts here, and a patch is only one; join the two")
	}
	if err := documents[0].Fit(reflect.TypeFor[corev1.PodTemplateSpec]()); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, patchForm)
	}
	return json.Marshal(documents[0].Object)
}

const patchForm = "the file is part of a pod template, with metadata or spec at the top"

// patch merges the user's changes into a pod template, as `kubectl patch` would.
func patch(template *corev1.PodTemplateSpec, changes []byte) error {
	if len(changes) == 0 {
		return nil
	}
	before, err := json.Marshal(template)
	if err != nil {
		return err
	}
	merged, err := strategicpatch.StrategicMergePatch(before, changes, template)
	var after corev1.PodTemplateSpec
	if err == nil {
		var unknown []error
		if unknown, err = kjson.UnmarshalStrict(merged, &after); err == nil {
			err = errors.Join(unknown...)
		}
	}
	if err != nil {
		return problem("patch", "%v; %s", err, patchForm)
	}
	if len(after.Spec.Containers) == 0 {
		return problem("patch", "it leaves the pod with no container")
	}
	for _, c := range allContainers(&after.Spec) {
		if c.Image == "" {
			var names []string
			for _, c := range allContainers(&template.Spec) {
				names = append(names, c.Name)
			}
			return problem("patch", "container %q has no image; to change one that is there, name it: %s", c.Name, strings.Join(names, ", "))
		}
	}
	*template = after
	return nil
}

// checkClashes finds a name or a folder of the user's that the pod already has.
// JobSet would take such a template, and its pods would be refused later.
func checkClashes(pod *corev1.PodSpec) error {
	names := map[string]bool{}
	for _, c := range allContainers(pod) {
		if names[c.Name] {
			return problem("docker-name", "the pod has another container called %s", c.Name)
		}
		names[c.Name] = true
		folders := map[string]bool{}
		for _, m := range c.VolumeMounts {
			if folders[m.MountPath] {
				return problem("ramdisk-directory", "the pod has another volume at %s", m.MountPath)
			}
			folders[m.MountPath] = true
		}
	}
	return nil
}

func allContainers(pod *corev1.PodSpec) []corev1.Container {
	return slices.Concat(pod.Containers, pod.InitContainers)
}
