package addon

import (
	"bytes"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestRayAndCheckpointingFollowTheShapes(t *testing.T) {
	tpu, _ := catalog.Parse("v6e-16")
	gpu, _ := catalog.Parse("l4-1")
	ray, err := newRayCluster("2.39.0", spec.DefaultSystemMachineType, []Slices{{tpu, 2}, {gpu, 3}})
	if err != nil {
		t.Fatal(err)
	}
	config := newCheckpointConfig(firstCheckpointName, spec.Checkpointing{Bucket: "gs://checkpoints", RamdiskSize: new(resource.MustParse("32Gi"))}, tpu)
	var text bytes.Buffer
	if err := manifest.Encode(&text, []*unstructured.Unstructured{kube.Object(ray), kube.Object(config)}); err != nil {
		t.Fatal(err)
	}
	testkit.Golden(t, "ray-and-checkpointing.yaml", text.Bytes())
}

func TestRayCanBeSizedForEveryType(t *testing.T) {
	for _, entry := range catalog.All() {
		if _, err := newRayCluster("2.39.0", spec.DefaultSystemMachineType, []Slices{{entry.Shape, 1}}); err != nil {
			t.Errorf("%s: %v", entry.Name, err)
		}
	}
}
