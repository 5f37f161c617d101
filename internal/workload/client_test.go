package workload

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// These tests play the clusters that the sandbox cannot: old ones, broken ones and huge ones.

const jobSetsPath = "/apis/jobset.x-k8s.io/v1alpha2/namespaces/default/jobsets"

func serve(t testing.TB, routes map[string]http.HandlerFunc) *kube.Client {
	t.Helper()
	mux := http.NewServeMux()
	for pattern, handle := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			handle(w, r)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c, err := kube.New("c1", &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func fail(w http.ResponseWriter, code int32, reason metav1.StatusReason, message string) {
	w.WriteHeader(int(code))
	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message,
	})
}

func submit(t *testing.T, c *kube.Client, w spec.Workload) (*Submission, error) {
	t.Helper()
	sub := &Submission{JobSet: build(t, w, Facts{Namespace: "default"})}
	return sub, sub.Submit(t.Context(), c, train(w))
}

// F18: a field that the cluster lacks is dropped with a warning if it was a default, and refused if it was asked for.
func TestAnOldJobSetLosesADefaultButNotARequest(t *testing.T) {
	c := serve(t, map[string]http.HandlerFunc{"POST " + jobSetsPath: func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "ttlSecondsAfterFinished") {
			fail(w, http.StatusBadRequest, metav1.StatusReasonBadRequest, `strict decoding error: unknown field "spec.ttlSecondsAfterFinished"`)
		} else {
			_, _ = w.Write(body)
		}
	}})
	if sub, err := submit(t, c, spec.Workload{}); err != nil || len(sub.Warnings) != 1 {
		t.Errorf("got %v with warnings %q", err, sub.Warnings)
	}
	_, err := submit(t, c, spec.Workload{TTL: new(time.Minute)})
	wantError(t, err, "ttl-seconds-after-finished: this needs JobSet v0.5.0")
}

// F26: a submission names the controller that has no room.
func TestAWebhookThatIsDownHasItsCauseNamed(t *testing.T) {
	_, err := submit(t, serve(t, map[string]http.HandlerFunc{
		"POST " + jobSetsPath: func(w http.ResponseWriter, _ *http.Request) {
			fail(w, http.StatusInternalServerError, metav1.StatusReasonInternalError,
				`failed calling webhook "mjobset.kb.io": Post "https://jobset-webhook-service.jobset-system.svc:443/mutate": no endpoints available`)
		},
		"/api/v1/namespaces/jobset-system/pods": answer(`{"items": [{"metadata": {"name": "manager", "namespace": "jobset-system"},
			"status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "2 Insufficient cpu."}]}}]}`),
	}), spec.Workload{})
	wantError(t, err, "^submit workload train: the JobSet controller is down: pod jobset-system/manager is unschedulable: 2 Insufficient cpu")
}

func TestAClusterWithoutTheControllers(t *testing.T) {
	c := serve(t, map[string]http.HandlerFunc{"/apis/scheduling.k8s.io/v1/priorityclasses": answer(`{"items": []}`)})
	_, err := submit(t, c, spec.Workload{})
	wantError(t, err, "no JobSet controller in cluster c1")
	_, err = Observe(t.Context(), c, nil, train(spec.Workload{}))
	wantError(t, err, "no Kueue in cluster c1")
	if all, err := List(t.Context(), c, "default"); err != nil || len(all) != 0 {
		t.Errorf("List gave %v, %v", all, err)
	}
}

func TestAnOldKueueIsReadInItsOwnVersions(t *testing.T) {
	s, err := Observe(t.Context(), serve(t, map[string]http.HandlerFunc{
		"/apis/scheduling.k8s.io/v1/priorityclasses":   answer(`{"items": []}`),
		"/apis/kueue.x-k8s.io/v1beta1/localqueues":     answer(`{"items": [{}]}`),
		"/apis/kueue.x-k8s.io/v1beta1/clusterqueues":   answer(`{"items": [{"spec": {"cohort": "lab"}}]}`),
		"/apis/kueue.x-k8s.io/v1beta1/resourceflavors": answer(`{"items": [{}]}`),
		"/apis/kueue.x-k8s.io/v1alpha1/topologies":     answer(`{"items": [{}]}`),
	}), nil, train(spec.Workload{}))
	if err != nil || s.ClusterQueues[0].Spec.Cohort != "lab" || len(s.Topologies) != 1 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestAFollowedLogThatIsCutIsResumedWithoutRepeats(t *testing.T) {
	const first, second = "2027-01-01T00:00:00.1Z a\n2027-01-01T00:00:00.2Z b\n", "2027-01-01T00:00:00.2Z c\n2027-01-01T00:00:01Z d"
	var opened atomic.Int32
	c := serve(t, map[string]http.HandlerFunc{
		"/api/v1/namespaces/default/pods/p/log": func(w http.ResponseWriter, r *http.Request) {
			if answer(first)(w, r); opened.Add(1) > 1 {
				answer(second)(w, r)
			}
		},
		"/api/v1/namespaces/default/pods/p": func(w http.ResponseWriter, _ *http.Request) {
			state := map[int32]string{1: "running", 2: "terminated"}[opened.Load()]
			fmt.Fprintf(w, `{"status": {"containerStatuses": [{"containerID": "id", "state": {%q: {}}}]}}`, state)
		},
	})
	got := ""
	r := &logReader{client: c, js: &liveJobSet{Metadata: objectMeta{Namespace: "default"}}, emit: func(l Line) error { got += l.Text; return nil }}
	if err := r.stream(t.Context(), source{pod: "p", id: "id"}, nil); err != nil || got != "a\nb\nc\nd" {
		t.Errorf("got %q, %v", got, err)
	}
}

func BenchmarkListOf5000(b *testing.B) {
	js := build(b, spec.Workload{}, Facts{})
	items := func(object any) http.HandlerFunc {
		one, err := json.Marshal(object)
		if err != nil {
			b.Fatal(err)
		}
		return answer(`{"items": [` + strings.Repeat(string(one)+",", 4999) + string(one) + "]}")
	}
	c := serve(b, map[string]http.HandlerFunc{
		jobSetsPath: items(js),
		"/apis/kueue.x-k8s.io/v1beta2/workloads": items(kueue.Workload{Spec: kueue.WorkloadSpec{
			PodSets: []kueue.PodSet{{Template: js.Spec.ReplicatedJobs[0].Template.Spec.Template}},
		}}),
	})
	b.ReportAllocs()
	for b.Loop() {
		if all, err := List(b.Context(), c, "default"); err != nil || len(all) != 5000 {
			b.Fatal(len(all), err)
		}
	}
}

func TestAUserWhoSeesOneNamespaceGetsAnAnswerAndIsToldItsLimits(t *testing.T) {
	forbid := func(w http.ResponseWriter, _ *http.Request) {
		fail(w, http.StatusForbidden, metav1.StatusReasonForbidden, "forbidden")
	}
	const (
		own = "/apis/kueue.x-k8s.io/v1beta2/namespaces/default/"
		job = `{"metadata": {"name": "train", "namespace": "default", "uid": "u", "labels": {"kueue.x-k8s.io/queue-name": "q"}}, "spec": {"suspend": true}}`
	)
	c := serve(t, map[string]http.HandlerFunc{
		"/":                    forbid,
		jobSetsPath:            answer(`{"items": [` + job + `]}`),
		jobSetsPath + "/train": answer(job),
		own + "localqueues":    answer(`{"items": [{"metadata": {"name": "q", "namespace": "default"}, "spec": {"clusterQueue": "cq"}}]}`),
		own + "workloads": answer(`{"items": [{"metadata": {"namespace": "default", "ownerReferences": [{"uid": "u"}]}, "spec": {"queueName": "q"}, "status": {"conditions":
			[{"type": "QuotaReserved", "status": "False", "message": "insufficient unused quota for cpu in flavor f, 2 more needed"}]}}]}`),
	})
	if r, err := Why(t.Context(), c, "train", nil); err != nil || r.Code != "waiting-for-quota" || len(r.Unread) == 0 {
		t.Errorf("Why gave %+v, %v", r, err)
	}
	if all, err := List(t.Context(), c, "default"); err != nil || len(all) != 1 || all[0].Place.String() != "1+" {
		t.Errorf("List gave %+v, %v", all, err)
	}
}
