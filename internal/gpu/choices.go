package gpu

import (
	"cmp"
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// choicesName is the ConfigMap that remembers the switches, so that a flag left out changes nothing.
const choicesName = "slipway-gpu-addons"

func switches(a *spec.GPUAddons) map[string]**bool {
	return map[string]**bool{
		"nccl_plugin": &a.NCCLPlugin, "host_nccl": &a.HostNCCL, "device_injector": &a.DeviceInjector,
		"mglru_off": &a.MGLRUOff, "network_objects": &a.NetworkObjects,
	}
}

// Choices returns the switches that have been set on a cluster.
func Choices(ctx context.Context, c *kube.Client) (a spec.GPUAddons, err error) {
	q := kube.Core("configmaps", metav1.NamespaceSystem)
	held, err := kube.Get[corev1.ConfigMap](ctx, c, q, choicesName)
	if held != nil {
		for key, value := range switches(&a) {
			if on, err := strconv.ParseBool(held.Data[key]); err == nil {
				*value = &on
			}
		}
	}
	return a, err
}

// choose lays what is given over what is remembered. The record is nil unless it has to change.
func choose(given, remembered spec.GPUAddons) (choices spec.GPUAddons, record *kube.Want) {
	before, data, changed := switches(&remembered), map[string]string{}, false
	for key, value := range switches(&given) {
		if *value = cmp.Or(*value, *before[key]); *value != nil {
			data[key] = strconv.FormatBool(**value)
			changed = changed || spec.Off(*value) != spec.Off(*before[key])
		}
	}
	if !changed {
		return given, nil
	}
	return given, new(kube.Stated(kube.Object(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: choicesName},
		Data:       data,
	})))
}
