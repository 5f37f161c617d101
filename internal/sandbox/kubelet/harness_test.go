package kubelet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// node is a kubelet on a fake API server that has one node and will have one pod.
type node struct {
	*testing.T
	*Kubelet
	core   typedcorev1.CoreV1Interface
	events watch.Interface
}

func startNode(t *testing.T, opts Options, pod *corev1.Pod, others ...runtime.Object) node {
	t.Helper()
	client := fake.NewSimpleClientset(append(others, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}, pod)...)
	n := node{T: t, core: client.CoreV1()}
	var err error
	n.events, err = n.core.Pods("default").Watch(t.Context(), metav1.ListOptions{})
	n.must(nil, err)

	// One certificate stands for the authority, the server and the client.
	public, private, err := ed25519.GenerateKey(nil)
	n.must(nil, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	n.must(nil, err)
	cert, err := x509.ParseCertificate(der)
	n.must(nil, err)
	opts.Dir, opts.Cert, opts.ClientCAs = t.TempDir(), tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, x509.NewCertPool()
	opts.ClientCAs.AddCert(cert)

	n.Kubelet, err = start(t.Context(), opts, client, pace{job: time.Millisecond, backOff: time.Millisecond})
	n.must(nil, err)
	t.Cleanup(n.Wait)
	return n
}

func newPod(owner string, containers ...corev1.Container) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "pod", UID: "uid", Labels: map[string]string{jobSetLabel: "train"},
			OwnerReferences: []metav1.OwnerReference{{Kind: owner, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: "n", RestartPolicy: corev1.RestartPolicyAlways, Containers: containers},
	}
	if owner == "Job" || owner == "" {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	return pod
}

func shell(script string) corev1.Container {
	return corev1.Container{Name: "main", Image: "python:3.12", Command: []string{"sh", "-c"}, Args: []string{script}}
}

func (n node) must(_ any, err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// await returns the pod's first state from here on that passes the test.
func (n node) await(what string, test func(watch.EventType, *corev1.Pod) bool) *corev1.Pod {
	n.Helper()
	var pod *corev1.Pod
	for timeout := time.After(time.Minute); ; {
		select {
		case event := <-n.events.ResultChan():
			if pod = event.Object.(*corev1.Pod); test(event.Type, pod) {
				return pod
			}
		case <-timeout:
			n.Fatalf("the pod never became %s: %v", what, pod)
		}
	}
}

func (n node) awaitPhase(phase corev1.PodPhase) *corev1.Pod {
	n.Helper()
	return n.await(string(phase), func(_ watch.EventType, pod *corev1.Pod) bool { return pod.Status.Phase == phase })
}

func (n node) awaitWaiting(reason string) *corev1.Pod {
	n.Helper()
	return n.await(reason, func(_ watch.EventType, pod *corev1.Pod) bool {
		statuses := pod.Status.ContainerStatuses
		return len(statuses) > 0 && statuses[0].State.Waiting != nil && statuses[0].State.Waiting.Reason == reason
	})
}

func (n node) awaitRemoval() *corev1.Pod {
	n.Helper()
	return n.await("removed", func(event watch.EventType, _ *corev1.Pod) bool { return event == watch.Deleted })
}

// deleteWithGrace does what the API server does when a bound pod is deleted.
func (n node) deleteWithGrace(pod *corev1.Pod, seconds int64) {
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.Now()), &seconds
	n.must(n.core.Pods("default").Update(n.Context(), pod, metav1.UpdateOptions{}))
}

func (n node) get(query string, certs ...tls.Certificate) (string, error) {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: n.opts.ClientCAs, Certificates: certs}}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(fmt.Sprintf("https://127.0.0.1:%d/containerLogs/default/pod/main?%s", n.Port(), query))
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (n node) wantLog(query, want string) {
	n.Helper()
	if got, err := n.get(query, n.opts.Cert); err != nil || got != want {
		n.Errorf("log?%s is %q, %v; want %q", query, got, err, want)
	}
}

func (n node) wantExit(status corev1.ContainerStatus, code int32, reason string) {
	n.Helper()
	if got := status.State.Terminated; got == nil || got.ExitCode != code || got.Reason != reason {
		n.Errorf("container %s is %v, want exit code %d (%s)", status.Name, &status.State, code, reason)
	}
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
