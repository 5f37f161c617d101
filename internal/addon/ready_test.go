package addon

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-dev/slipway/internal/kube"
)

// inMemory is a cluster with no network under it, so that the test's clock can jump.
type inMemory func(*http.Request) (code int, body string)

func (answer inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	code, body := answer(r)
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, err := w.WriteString(body)
	return w.Result(), err
}

func failure(code int, message string) (int, string) {
	return code, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": %q}`, code, message)
}

const refusedConnection = `failed calling webhook "mjobset.kb.io": connect: connection refused`

// awaitJobSet waits for a controller whose pod has a condition, and whose webhook answers by the time that has passed.
func awaitJobSet(t *testing.T, condition string, webhook func(time.Duration) (int, string)) (waited time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		list := func(kind, items string) (int, string) {
			return http.StatusOK, `{"apiVersion": "v1", "kind": "` + kind + `List", "items": [` + items + "]}"
		}
		client, setup := kube.New("c1", &rest.Config{Host: "https://cluster.invalid", Transport: inMemory(func(r *http.Request) (int, string) {
			switch path.Base(r.URL.Path) {
			case probeName:
				return webhook(time.Since(start))
			case "v1alpha2":
				return http.StatusOK, `{"resources": [{"name": "jobsets", "kind": "JobSet", "namespaced": true}]}`
			case "manager":
				return http.StatusOK, `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "jobset-system"}, "spec": {"replicas": 1, "selector": {"matchLabels": {"a": "b"}}}}`
			case "pods":
				return list("Pod", `{"metadata": {"name": "p", "namespace": "jobset-system"},
					"spec": {"containers": [{"resources": {"requests": {"cpu": "500m"}}}]}, "status": {"conditions": [`+condition+"]}}")
			case "nodes":
				return list("Node", `{"metadata": {"name": "n"}, "status": {"allocatable": {"cpu": "200m"}}}`)
			}
			return list("Event", "")
		})})
		if setup != nil {
			t.Fatal(setup)
		}
		w := waiter{client: client, name: "JobSet", deployment: metav1.ObjectMeta{Namespace: "jobset-system", Name: "manager"}, probe: jobSetProbe("")}
		err = w.wait(t.Context(), w.answers)
		waited = time.Since(start)
	})
	return waited, err
}

const podReady = `{"type": "Ready", "status": "True"}`

// F25: a webhook that lags its ready pod is waited for, and no longer than it takes. One that says no is believed at once.
func TestAControllerIsReadyWhenItsWebhookAnswers(t *testing.T) {
	const lag = 25 * time.Second
	waited, err := awaitJobSet(t, podReady, func(age time.Duration) (int, string) {
		switch {
		case age < lag/2:
			return failure(http.StatusInternalServerError, refusedConnection)
		case age < lag:
			return failure(http.StatusBadGateway, "bad gateway")
		}
		return http.StatusOK, `{"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet"}`
	})
	if err != nil || waited < lag || waited > lag+3*time.Second {
		t.Errorf("got %v after %s", err, waited)
	}
	waited, err = awaitJobSet(t, podReady, func(time.Duration) (int, string) {
		return failure(http.StatusForbidden, "the webhook denied the request")
	})
	if waited > 0 || !regexp.MustCompile("denied the request").MatchString(fmt.Sprint(err)) {
		t.Errorf("a denial gave %v after %s", err, waited)
	}
}

// F26: a controller with no room fails its install, which says what it needs and what is free.
func TestAControllerThatCannotBeScheduledFailsItsInstall(t *testing.T) {
	waited, err := awaitJobSet(t, `{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "1 Insufficient cpu"}`,
		func(time.Duration) (int, string) { return failure(http.StatusInternalServerError, refusedConnection) })
	want := regexp.MustCompile(`(?s)JobSet does not start: .*is unschedulable.*needs 0.5 CPUs.*has 0.2 CPUs`)
	if waited > time.Minute || !want.MatchString(fmt.Sprint(err)) {
		t.Errorf("got %v after %s", err, waited)
	}
}
