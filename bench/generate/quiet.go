package generate

import (
	"context"
	"fmt"
	"slices"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// disconnect keeps the API server from calling the controllers, which have
// stopped: it drops their webhooks, their own APIs and the versions that they convert.
func disconnect(ctx context.Context, config *rest.Config) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	const admission = "admissionregistration.k8s.io"
	for resource, selector := range map[schema.GroupVersionResource]string{
		{Group: admission, Version: "v1", Resource: "mutatingwebhookconfigurations"}:   "",
		{Group: admission, Version: "v1", Resource: "validatingwebhookconfigurations"}: "",
		{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}:      "!kube-aggregator.kubernetes.io/automanaged",
	} {
		if err := client.Resource(resource).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: selector}); err != nil {
			return fmt.Errorf("delete %s: %w", resource.Resource, err)
		}
	}
	extensions, err := crdclient.NewForConfig(config)
	if err != nil {
		return err
	}
	crds, err := extensions.CustomResourceDefinitions().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, crd := range crds.Items {
		if crd.Spec.Conversion.Strategy != apiextensions.WebhookConverter {
			continue
		}
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensions.CustomResourceDefinitionVersion) bool { return !v.Storage })
		crd.Spec.Conversion = nil
		if _, err := extensions.CustomResourceDefinitions().Update(ctx, &crd, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("drop the old versions of %s: %w", crd.Name, err)
		}
	}
	return nil
}
