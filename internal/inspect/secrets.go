package inspect

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/kube"
)

func jobResources() []schema.GroupVersionResource {
	return []schema.GroupVersionResource{jobset.GroupVersion.WithResource("jobsets"), batchv1.SchemeGroupVersion.WithResource("jobs")}
}

// scrub hides, in place, the free text of an object in which people put secrets.
func scrub[T any](object T) T {
	eachPrivate(object, "", false, func(string) string { return kube.Hidden })
	return object
}

// eachPrivate replaces commands, environment values, probes' headers, volume options, and annotations other than the controllers' own.
func eachPrivate(node any, key string, private bool, replace func(string) string) any {
	switch node := node.(type) {
	case string:
		if private {
			return replace(node)
		}
	case []any:
		for i, item := range node {
			node[i] = eachPrivate(item, key, private, replace)
		}
	case map[string]any:
		delete(node, "managedFields")
		for field, value := range node {
			node[field] = eachPrivate(value, field, private || isPrivate(key, field), replace)
		}
	}
	return node
}

func isPrivate(parent, field string) bool {
	switch parent {
	case "env", "httpHeaders":
		return field == "value"
	case "httpGet":
		return field == "path"
	case "annotations":
		domain, _, _ := strings.Cut(field, "/")
		return !slices.Contains([]string{kube.KueueGroup, "jobset.sigs.k8s.io", "alpha.jobset.sigs.k8s.io", "networking.gke.io"}, domain)
	}
	return slices.Contains([]string{"command", "args", "volumeAttributes", "options", "repository"}, field)
}

// jobSecrets returns what scrub would hide in all the jobs that the user can see.
func jobSecrets(ctx context.Context, c *kube.Client) ([]string, error) {
	// Shorter text is too common to hide: "true", "default", a port.
	const shortest = 8
	secrets := map[string]bool{}
	for _, resource := range jobResources() {
		collect := func(job *any) {
			eachPrivate(*job, "", false, func(text string) string {
				if len(text) >= shortest {
					secrets[text] = true
				}
				return text
			})
		}
		err := kube.Each(ctx, c, kube.Query{Resource: resource}, collect)
		if apierrors.IsForbidden(err) {
			err = kube.Each(ctx, c, kube.Query{Resource: resource, Namespace: c.Namespace}, collect)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return slices.Collect(maps.Keys(secrets)), nil
}

// censor takes secrets out of what programs wrote. A refusal by the API server may
// quote a whole pod, of a job that has gone since, so such a quotation goes too.
func censor(text string, secrets []string) string {
	text = regexp.MustCompile(`(Invalid value: )(?:[\w.*&\[\]]*\{|\\?"?[\[{]).*`).ReplaceAllString(text, "${1}"+kube.Hidden)
	return kube.RedactText(text, secrets)
}
