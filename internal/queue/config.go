package queue

import (
	"fmt"
	"slices"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Config is the user's own queues, and whatever else is in their file.
type Config struct {
	// Objects keep the apiVersion that they were written in, with fields spelt as in v1beta2.
	Objects []*object
	// Notes say what was respelt.
	Notes []string
	// Unknown are fields that only a Kueue newer than Known could accept.
	Unknown spec.Problems

	mentions []mention
}

// Parse checks the objects of a user's file against Kueue's rules. Its error is spec.Problems.
func Parse(documents []manifest.Object) (*Config, error) {
	c := &Config{}
	var problems spec.Problems
	first := map[string]manifest.Origin{}
	for _, doc := range documents {
		o := doc.DeepCopy()
		if o.GetName() == "" && isKueue(o) {
			o.SetName(map[string]string{kindClusterQueue: ClusterQueueName, kindLocalQueue: LocalQueueName}[o.GetKind()])
		}
		if o.GetName() == "" {
			problems = append(problems, spec.Problem{Where: doc.At("metadata").String(), Message: o.GetKind() + ": metadata.name is missing"})
			continue
		}
		if Merged(o) {
			// Only a LocalQueue has a namespace, and the API server ignores one on the others.
			if o.GetKind() != kindLocalQueue {
				o.SetNamespace("")
			} else if o.GetNamespace() == "" {
				o.SetNamespace(Namespace)
			}
		}
		say := func(path []any, format string, args []any) spec.Problem {
			return spec.Problem{Where: doc.At(path...).String(), Message: o.GetKind() + " " + o.GetName() + ": " + fmt.Sprintf(format, args...)}
		}
		k := checker{
			mistake: func(path []any, format string, args ...any) { problems = append(problems, say(path, format, args)) },
			unknown: func(path []any, format string, args ...any) { c.Unknown = append(c.Unknown, say(path, format, args)) },
		}
		if origin, twice := first[kube.Key(o)]; twice {
			k.mistake(nil, "it is already defined at %s; keep one definition", origin)
		}
		first[kube.Key(o)] = doc.Origin
		if isKueue(o) {
			for _, change := range modernize(o) {
				if o.GroupVersionKind().Version == "v1beta2" {
					note := say([]any{"spec", change.field}, "spec.%s has an older version's spelling, and is read as %s", []any{change.field, change.became})
					c.Notes = append(c.Notes, note.String())
				}
			}
		}
		before := len(problems)
		// The rules can be read only off an object of the right form.
		if k.form(o); len(problems) == before {
			k.rules(o, Known)
			c.mention(doc, o)
		}
		c.Objects = append(c.Objects, o)
	}
	return c, problems.Err()
}

// mention notes where o, which was written as doc, names other objects.
func (c *Config) mention(doc manifest.Object, o *object) {
	if !isKueue(o) {
		return
	}
	for _, ref := range references(o) {
		if ref.kind == kindCheck && field[any](doc.Unstructured, "spec", "admissionChecksStrategy") == nil {
			ref.path = slices.Delete(ref.path, 1, 2) // It was in v1beta1's plain list.
		}
		c.mentions = append(c.mentions, mention{ref, o, doc.At(ref.path...)})
	}
}

// WantsProvisioning reports whether a ClusterQueue among objects orders nodes through ProvisioningRequests.
func WantsProvisioning(objects []*object) bool {
	b := &builder{file: newIndex(objects), live: newIndex(nil)}
	for _, queue := range b.file.ofKind(kindClusterQueue) {
		for _, r := range rulesOf(queue) {
			if b.provisions(r.check) {
				return true
			}
		}
	}
	return false
}

// Needed reports whether Build needs such an object of the user's on every run. It wants
// the Namespace of each LocalQueue, and a bare one would take the user's labels off it.
func Needed(o *object) bool { return Merged(o) || o.GetKind() == "Namespace" }

// Merged reports whether o is of a kind that is checked, and merged with slipway's own.
func Merged(o *object) bool { return isKueue(o) || o.GetKind() == kindPriorityClass }
