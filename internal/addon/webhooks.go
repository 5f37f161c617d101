package addon

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-dev/slipway/internal/kube"
)

func isWebhookConfiguration(obj *unstructured.Unstructured) bool {
	return obj.GetKind() == "MutatingWebhookConfiguration" || obj.GetKind() == "ValidatingWebhookConfiguration"
}

// webhooks reads either kind of webhook configuration. A mutating webhook has every field of a validating one.
func webhooks(obj *unstructured.Unstructured) (*admissionv1.MutatingWebhookConfiguration, error) {
	var config admissionv1.MutatingWebhookConfiguration
	return &config, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &config)
}

func hookPath(hook *admissionv1.MutatingWebhook, field string) string {
	return fmt.Sprintf(".webhooks[name=%q].%s", hook.Name, field)
}

// sparePeer keeps a webhook out of the other controller's namespace. Kueue's see every pod
// and Deployment, and fail closed, so JobSet could otherwise start only while Kueue is up.
func (c controller) sparePeer(hook *admissionv1.MutatingWebhook) {
	spare := metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespaceOf(c.peer)}}
	if hook.NamespaceSelector == nil {
		hook.NamespaceSelector = &metav1.LabelSelector{}
	}
	if have := &hook.NamespaceSelector.MatchExpressions; !slices.ContainsFunc(*have, func(r metav1.LabelSelectorRequirement) bool { return reflect.DeepEqual(r, spare) }) {
		*have = append(*have, spare)
	}
}

// wantWebhooks leaves what each webhook applies to, and whether it fails closed, to whoever changed that.
func (c controller) wantWebhooks(obj *unstructured.Unstructured) (kube.Want, error) {
	config, err := webhooks(obj)
	if err != nil {
		return kube.Want{}, err
	}
	var defaults []string
	for i := range config.Webhooks {
		c.sparePeer(&config.Webhooks[i])
		for _, field := range []string{"namespaceSelector", "objectSelector", "failurePolicy"} {
			defaults = append(defaults, hookPath(&config.Webhooks[i], field))
		}
	}
	return kube.Want{Unstructured: kube.Object(config), Defaults: defaults}, nil
}

// trimWebhooks takes an old release's webhooks out of the upgrade's way, as its controller may not be up to
// answer. Those go that the new release lacks, or that guard a resource whose objects are about to be moved.
// The rest stay, so that no job gets past the queue meanwhile.
func (c controller) trimWebhooks(ctx context.Context, client *kube.Client, want *unstructured.Unstructured, moving []string) error {
	wanted, err := webhooks(want)
	if err != nil {
		return err
	}
	return client.Edit(ctx, want, func(live *unstructured.Unstructured) (bool, error) {
		config, err := webhooks(live)
		if err != nil {
			return false, err
		}
		before := config.DeepCopy()
		config.Webhooks = slices.DeleteFunc(config.Webhooks, func(hook admissionv1.MutatingWebhook) bool {
			return !slices.ContainsFunc(wanted.Webhooks, func(w admissionv1.MutatingWebhook) bool { return w.Name == hook.Name }) ||
				slices.ContainsFunc(hook.Rules, func(rule admissionv1.RuleWithOperations) bool {
					return slices.ContainsFunc(rule.Resources, func(name string) bool { return slices.Contains(moving, name) })
				})
		})
		for i := range config.Webhooks {
			holders := kube.Managers(live, hookPath(&config.Webhooks[i], "namespaceSelector"))
			if !slices.ContainsFunc(holders, func(name string) bool { return name != kube.Manager }) {
				c.sparePeer(&config.Webhooks[i])
			}
		}
		live.Object["webhooks"] = kube.Object(config).Object["webhooks"]
		return !reflect.DeepEqual(before, config), nil
	})
}
