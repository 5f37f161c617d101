package controller

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// tokenSeconds is a year, as nothing renews the token.
const tokenSeconds int64 = 365 * 24 * 60 * 60

func (in *instance) writeKubeconfig(ctx context.Context) error {
	account := in.pod.Spec.ServiceAccountName
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(tokenSeconds)}}
	token, err := in.client.CoreV1().ServiceAccounts(in.pod.Namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("get a token for service account %s: %w", account, err)
	}
	return in.plane.WriteKubeconfig(in.path(kubeconfigFile), token.Status.Token)
}

// volumeAt returns the volume that holds a path of the container, and the path
// within that volume.
func (in *instance) volumeAt(file string) (volume corev1.Volume, inner string) {
	for _, mount := range in.container.VolumeMounts {
		rest, ok := strings.CutPrefix(path.Join("/", file)+"/", path.Clean(mount.MountPath)+"/")
		if !ok {
			continue
		}
		for _, v := range in.pod.Spec.Volumes {
			if v.Name == mount.Name {
				return v, path.Join(mount.SubPath, rest)
			}
		}
	}
	return corev1.Volume{}, ""
}

// readMounted returns a file that the container has from a ConfigMap. Like a
// kubelet, it waits for a ConfigMap that does not exist yet.
func (in *instance) readMounted(ctx context.Context, file string) (string, error) {
	volume, key := in.volumeAt(file)
	if volume.ConfigMap == nil {
		return "", fmt.Errorf("%s is not mounted from a ConfigMap", file)
	}
	for _, item := range volume.ConfigMap.Items {
		if item.Path == key {
			key = item.Key
			break
		}
	}
	name := volume.ConfigMap.Name
	var configMap *corev1.ConfigMap
	noted := false
	err := wait.PollUntilContextCancel(ctx, 4*pollInterval, true, func(ctx context.Context) (done bool, err error) {
		configMap, err = in.client.CoreV1().ConfigMaps(in.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			return true, err
		}
		if !noted {
			in.note("waiting for ConfigMap %s", name)
			noted = true
		}
		return false, nil
	})
	if err != nil {
		return "", fmt.Errorf("read ConfigMap %s: %w", name, err)
	}
	text, ok := configMap.Data[key]
	if !ok {
		return "", fmt.Errorf("ConfigMap %s has no key %s", name, key)
	}
	return text, nil
}

// projectCertificates keeps the certificate folder equal to the Secret that the
// pod mounts at dir. A kubelet takes up to a minute over that; this is at once.
func (in *instance) projectCertificates(ctx context.Context, dir string) {
	volume, _ := in.volumeAt(dir)
	if volume.Secret == nil {
		return
	}
	follow(ctx, in.client.CoreV1().RESTClient(), "secrets", in.pod.Namespace, volume.Secret.SecretName, func(secret *corev1.Secret) error {
		// Backwards, so that tls.key is there when tls.crt, which is waited for, appears.
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(secret.Data))) {
			file := in.path(path.Join(certDir, name))
			if err := os.WriteFile(file+".new", secret.Data[name], 0o600); err != nil {
				return err
			}
			if err := os.Rename(file+".new", file); err != nil {
				return err
			}
		}
		return nil
	})
}

// follow calls changed with each state of one object until ctx ends.
func follow[T any, P interface {
	*T
	runtime.Object
}](ctx context.Context, client cache.Getter, resource, namespace, name string, changed func(P) error) {
	handle := func(object any) {
		// A conflict means that a newer state is on its way.
		if err := changed(object.(P).DeepCopyObject().(P)); err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			log.Printf("follow %s %s: %v", resource, name, err)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, name)),
		ObjectType:    P(new(T)),
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }},
	})
	go informer.RunWithContext(ctx)
}
