package kubelet

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestExpandFollowsKubernetes(t *testing.T) {
	env := map[string]string{"A": "1", "REF": "$(A)", "EMPTY": ""}
	for text, want := range map[string]string{
		"$(A)-$(A)": "1-1", "x$(EMPTY)y": "xy", "$(REF)": "$(A)", "$(B)": "$(B)", "$()": "$()",
		"$$": "$", "$$$": "$$", "$$(A)": "$(A)", "$$$(A)": "$1", "$$$$(A)": "$$(A)",
		"$A ${A} $é $": "$A ${A} $é $", "$(A": "$(A", "$(A $$": "$(A $", "$(A))": "1)",
		"$(echo $$ $(A))": "$(echo $$ $(A))", "$(B)$(A)": "$(B)1",
	} {
		if got := expand(text, env); got != want {
			t.Errorf("expand(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDoubledDollarsArriveUnchanged(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("$()Aé\n"))).Draw(t, "text")
		if got := expand(strings.ReplaceAll(text, "$", "$$"), map[string]string{"A": "1"}); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func TestEnvironmentResolvesEverySource(t *testing.T) {
	meta := metav1.ObjectMeta{Namespace: "default", Name: "x", Labels: map[string]string{"a/b": "label"}}
	x, absent := corev1.LocalObjectReference{Name: "x"}, corev1.LocalObjectReference{Name: "absent"}
	client := fake.NewSimpleClientset(
		&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"K": "$(RAW)"}},
		&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"K": []byte("secret")}},
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("3920m")}}},
	)
	got, err := environment(t.Context(), client, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: "n"}}, &corev1.Container{
		EnvFrom: []corev1.EnvFromSource{
			{Prefix: "CM_", ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: x}},
			{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: absent, Optional: new(true)}},
		},
		Env: []corev1.EnvVar{
			{Name: "RAW", Value: "$(LABEL)"},
			{Name: "LABEL", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['a/b']"}}},
			{Name: "SECRET", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: x, Key: "K"}}},
			{Name: "UNSET", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: x, Key: "no", Optional: new(true)}}},
			{Name: "CPUS", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.cpu"}}},
			{Name: "JOINED", Value: "$(LABEL) $(CM_K)"},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"CM_K": "$(RAW)", "RAW": "$(LABEL)", "LABEL": "label", "SECRET": "secret", "CPUS": "4", "JOINED": "label $(RAW)"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
