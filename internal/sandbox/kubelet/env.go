package kubelet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/util/resource"
)

// expand replaces $(NAME) as Kubernetes does: $$ is a dollar sign, a name that
// is not defined stays as written, and what is put in is not scanned again.
func expand(text string, env map[string]string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		reference, rest, closed := strings.Cut(after, ")")
		if name, opened := strings.CutPrefix(reference, "("); opened && closed {
			value, defined := env[name]
			if !defined {
				value = "$(" + name + ")"
			}
			out.WriteString(value)
			text = rest
		} else {
			out.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
		}
	}
}

// environment returns the variables that a container's spec gives it.
func environment(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, c *corev1.Container) (map[string]string, error) {
	r := resolver{client, pod, c}
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		var (
			data map[string]string
			err  error
		)
		if ref := from.ConfigMapRef; ref != nil {
			data, err = r.configMap(ctx, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = r.secret(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			env[from.Prefix+name] = value
		}
	}
	for _, v := range c.Env {
		if v.ValueFrom == nil {
			env[v.Name] = expand(v.Value, env)
			continue
		}
		value, defined, err := r.value(ctx, v.ValueFrom)
		if err != nil {
			return nil, err
		}
		if defined {
			env[v.Name] = value
		}
	}
	return env, nil
}

// resolver looks up what a container's variables refer to.
type resolver struct {
	client    kubernetes.Interface
	pod       *corev1.Pod
	container *corev1.Container
}

func (r resolver) value(ctx context.Context, from *corev1.EnvVarSource) (value string, defined bool, err error) {
	key := func(kind, name, key string, optional *bool, read func(context.Context, string, *bool) (map[string]string, error)) (string, bool, error) {
		data, err := read(ctx, name, optional)
		value, defined := data[key]
		if err == nil && !defined && !isSet(optional) {
			err = fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, r.pod.Namespace, name)
		}
		return value, defined, err
	}
	switch {
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		return key("ConfigMap", ref.Name, ref.Key, ref.Optional, r.configMap)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		return key("Secret", ref.Name, ref.Key, ref.Optional, r.secret)
	case from.FieldRef != nil:
		value, err = podField(r.pod, from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil:
		value, err = r.resourceField(ctx, from.ResourceFieldRef)
	default:
		err = fmt.Errorf("the sandbox mounts no volumes, so container %s cannot read a variable from a file", r.container.Name)
	}
	return value, true, err
}

func (r resolver) configMap(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	configMap, err := r.client.CoreV1().ConfigMaps(r.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return configMap.Data, nil
}

func (r resolver) secret(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	secret, err := r.client.CoreV1().Secrets(r.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := make(map[string]string, len(secret.Data))
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, nil
}

// resourceField reads a request or a limit. A limit that is not set is all that the node has.
func (r resolver) resourceField(ctx context.Context, field *corev1.ResourceFieldSelector) (string, error) {
	node, err := r.client.CoreV1().Nodes().Get(ctx, r.pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	c := *r.container
	for _, other := range slices.Concat(r.pod.Spec.InitContainers, r.pod.Spec.Containers) {
		if other.Name == field.ContainerName {
			c = other
		}
	}
	limits := corev1.ResourceList{}
	maps.Copy(limits, node.Status.Allocatable)
	maps.Copy(limits, c.Resources.Limits)
	c.Resources.Limits = limits
	return resource.ExtractContainerResourceValue(field, &c)
}

func podField(pod *corev1.Pod, path string) (string, error) {
	field, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	switch field {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "metadata.labels":
		return pod.Labels[key], nil
	case "metadata.annotations":
		return pod.Annotations[key], nil
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs":
		return pod.Status.HostIP, nil
	case "status.podIP", "status.podIPs":
		return pod.Status.PodIP, nil
	}
	return "", fmt.Errorf("unsupported fieldPath: %s", path)
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && isSet(optional) {
		return nil
	}
	return err
}

func isSet(flag *bool) bool { return flag != nil && *flag }
