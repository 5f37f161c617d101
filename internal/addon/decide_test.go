package addon

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func deploymentOf(image string) *appsv1.Deployment {
	d := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))}}
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: image}}
	return d
}

// X07, X22: releases compare as numbers, a newer one is never replaced, and the one asked for is kept.
func TestDecide(t *testing.T) {
	plain := func(tag string) installed {
		d := deploymentOf("registry.k8s.io/kueue/kueue:" + tag)
		return installed{deployment: d, version: versionOf(d)}
	}
	recorded := func(found installed, version string, complete bool) installed {
		found.record = &record{Version: version, Complete: complete}
		return found
	}
	pinned := func(found installed) installed {
		found.record.Pinned = true
		return found
	}
	ours := func(version string) installed { return recorded(plain(version), version, true) }
	helm := func(found installed) installed {
		found.owner = "Helm"
		return found
	}
	for name, tc := range map[string]struct {
		found       installed
		asked, want string
	}{
		"nothing there":                  {installed{}, "", "install v0.17.8"},
		"nothing there, pinned":          {installed{}, "v0.9.0", "install v0.9.0"},
		"ours and current":               {ours("v0.17.8"), "", "keep"},
		"ours, an older patch":           {ours("v0.17.1"), "", "install v0.17.8"},
		"ours, pinned where it is":       {ours("v0.12.2"), "v0.12.2", "keep"},
		"versions are not strings":       {ours("v0.9.0"), "v0.14.1", "install v0.14.1"},
		"newer than the default":         {ours("v0.19.2"), "", "keep, with a note"},
		"newer than the table":           {plain("v0.25.0"), "", "keep, with a note"},
		"no way back":                    {ours("v0.17.10"), "v0.17.9", "refuse"},
		"plain, an older line":           {plain("v0.12.2"), "", "install v0.17.8, if confirmed"},
		"plain and too old":              {plain("v0.6.1"), "", "install v0.17.8, if confirmed"},
		"plain, an older patch":          {plain("v0.17.1"), "", "keep, with a note"},
		"plain, a patch asked for":       {plain("v0.17.1"), "v0.17.8", "install v0.17.8, if confirmed"},
		"a tag that is no version":       {plain("main"), "", "keep, with a note"},
		"that tag, a version asked for":  {plain("main"), "v0.17.8", "refuse"},
		"Helm":                           {helm(plain("v0.12.2")), "", "keep, with a note"},
		"Helm, at the version asked for": {helm(plain("v0.12.2")), "v0.12.2", "keep, with a note"},
		"Helm, at another":               {helm(plain("v0.12.2")), "v0.17.8", "refuse"},
		"Helm, too old":                  {helm(plain("v0.7.1")), "", "refuse"},
		"Helm took ours over":            {helm(ours("v0.16.0")), "", "keep, with a note"},
		"pinned, and the flag left out":  {pinned(ours("v0.16.9")), "", "keep"},
		"pinned, and then another asked": {pinned(ours("v0.16.9")), "v0.17.8", "install v0.17.8"},
		"cut short before the pod":       {recorded(installed{}, "v0.17.8", false), "", "install v0.17.8"},
		"cut short after it":             {recorded(plain("v0.17.8"), "v0.17.8", false), "", "install v0.17.8"},
		"cut short, not asked again":     {recorded(plain("v0.8.1"), "v0.17.8", false), "", "install v0.17.8"},
		"cut short beyond the default":   {recorded(plain("v0.17.8"), "v0.19.2", false), "", "install v0.19.2"},
		"cut short, and no way back":     {recorded(plain("v0.8.1"), "v0.17.8", false), "v0.8.1", "refuse"},
		"cut short, since overtaken":     {recorded(plain("v0.19.2"), "v0.17.8", false), "", "keep, with a note"},
		"ours, its Deployment deleted":   {recorded(installed{}, "v0.18.6", true), "", "install v0.18.6"},
	} {
		d, err := kueue().decide(tc.found, tc.asked)
		got := "keep"
		switch {
		case err != nil:
			got = "refuse"
		case d.risk != "":
			got = fmt.Sprintf("install %s, if confirmed", d.install)
		case d.install != "":
			got = "install " + d.install
		case d.note != "":
			got = "keep, with a note"
		}
		if got != tc.want {
			t.Errorf("%s: got %s (%+v, %v), want %s", name, got, d, err, tc.want)
		}
	}
}

func TestOwnerIsKnownByItsMarks(t *testing.T) {
	for marks, want := range map[string]string{
		"app.kubernetes.io/name=kueue":                                         "",
		"app.kubernetes.io/managed-by=kustomize":                               "",
		"app.kubernetes.io/managed-by=Helm":                                    "Helm",
		"app.kubernetes.io/managed-by=pulumi":                                  "pulumi",
		"meta.helm.sh/release-name=q meta.helm.sh/release-namespace=batch":     "Helm (release batch/q)",
		"meta.helm.sh/release-name=q helm.toolkit.fluxcd.io/name=q":            "Flux",
		"app.kubernetes.io/managed-by=kustomize argocd.argoproj.io/instance=q": "Argo CD",
	} {
		both := map[string]string{}
		for mark := range strings.FieldsSeq(marks) {
			key, value, _ := strings.Cut(mark, "=")
			both[key] = value
		}
		if got := ownerOf(metav1.ObjectMeta{Labels: both, Annotations: both}); got != want {
			t.Errorf("%s: got %q, want %q", marks, got, want)
		}
	}
}

func TestVersionComesFromTheTag(t *testing.T) {
	for image, want := range map[string]string{
		"registry.k8s.io/kueue/kueue:v0.17.8":           "v0.17.8",
		"mirror.example:5000/kueue:0.9.1@sha256:0123":   "v0.9.1",
		"mirror.example:5000/kueue":                     "",
		"registry.k8s.io/kueue/kueue:v0.18.0-rc.1":      "v0.18.0-rc.1",
		"registry.k8s.io/kueue/kueue:v20250101-v0.10.0": "",
	} {
		if got := versionOf(deploymentOf(image)); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}
