package workload

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// listServer answers lists as the API server does: by namespace and selector, in pages, and as tables.
type listServer struct {
	objects       map[string][]metav1.Object
	workloadsSent atomic.Int32
}

func (s *listServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource, query := path.Base(r.URL.Path), r.URL.Query()
	byLabel, _ := labels.Parse(query.Get("labelSelector"))
	byField, _ := fields.ParseSelector(query.Get("fieldSelector"))
	found := slices.DeleteFunc(slices.Clone(s.objects[resource]), func(o metav1.Object) bool {
		return strings.Contains(r.URL.Path, "/namespaces/") && !strings.Contains(r.URL.Path, "/"+o.GetNamespace()+"/") ||
			!byLabel.Matches(labels.Set(o.GetLabels())) || !byField.Matches(fields.Set{"metadata.name": o.GetName()})
	})
	from, _ := strconv.Atoi(query.Get("continue"))
	found = found[from:]
	head := metav1.ListMeta{ResourceVersion: "1"}
	if limit, _ := strconv.Atoi(query.Get("limit")); limit > 0 && limit < len(found) {
		head.Continue, head.RemainingItemCount, found = strconv.Itoa(from+limit), new(int64(len(found)-limit)), found[:limit]
	}
	if !strings.Contains(r.Header.Get("Accept"), "as=Table") {
		if resource == "workloads" {
			s.workloadsSent.Add(int32(len(found)))
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"items": found, "metadata": head})
		return
	}
	table := metav1.Table{ListMeta: head, ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name"}, {Name: "Reserved in"}}}
	for _, o := range found {
		cells := []any{o.GetName(), nil}
		if wl, ok := o.(*kueue.Workload); ok && wl.Status.Admission != nil {
			cells[1] = wl.Status.Admission.ClusterQueue
		}
		table.Rows = append(table.Rows, metav1.TableRow{Cells: cells})
	}
	_ = json.NewEncoder(w).Encode(table)
}

func (s *listServer) addJob(namespace string, waits, isJobSet bool) {
	n := len(s.objects["workloads"])
	meta := metav1.ObjectMeta{Name: fmt.Sprint("job-", n), Namespace: namespace, UID: types.UID(fmt.Sprint("uid-", n)), CreationTimestamp: metav1.NewTime(time.Unix(int64(n+1), 0))}
	wl := &kueue.Workload{ObjectMeta: meta, Spec: kueue.WorkloadSpec{QueueName: "q", Priority: new(int32(n % 3))}}
	wl.Labels, wl.OwnerReferences = map[string]string{labelJobUID: string(meta.UID)}, []metav1.OwnerReference{{Name: meta.Name, UID: meta.UID}}
	wl.Status.Conditions = []metav1.Condition{{Type: kueue.WorkloadQuotaReserved, Status: metav1.ConditionFalse, Message: "no room"}}
	if !waits {
		wl.Status.Admission, wl.Status.Conditions[0].Status = &kueue.Admission{ClusterQueue: "cq"}, metav1.ConditionTrue
	}
	s.objects["workloads"] = append(s.objects["workloads"], wl)
	if meta.Labels = map[string]string{labelQueue: "q"}; isJobSet {
		s.objects["jobsets"] = append(s.objects["jobsets"], &jobset.JobSet{ObjectMeta: meta, Spec: jobset.JobSetSpec{Suspend: &waits}})
	}
}

func TestALongListSaysWhatReadingEverythingWould(t *testing.T) {
	for name, tc := range map[string]struct {
		namespace             string
		otherQueue            kueue.ClusterQueueReference
		plainJobs, otherTeams int
		mostWorkloadsToBeSent int32
	}{
		"only JobSets":                {"a", "cq", 0, 0, 700},
		"a few plain Jobs in line":    {"a", "other", 5, 0, 455},
		"many plain Jobs in line":     {"a", "other", 40, 0, 1290},
		"another team has its queue":  {"a", "other", 0, 300, 450},
		"another team shares the one": {"a", "cq", 0, 300, 1800},
		"all namespaces":              {"", "cq", 1, 300, 751},
	} {
		t.Run(name, func(t *testing.T) {
			s := &listServer{objects: map[string][]metav1.Object{"localqueues": {
				&kueue.LocalQueue{ObjectMeta: metav1.ObjectMeta{Name: "q", Namespace: "a"}, Spec: kueue.LocalQueueSpec{ClusterQueue: "cq"}},
				&kueue.LocalQueue{ObjectMeta: metav1.ObjectMeta{Name: "q", Namespace: "b"}, Spec: kueue.LocalQueueSpec{ClusterQueue: tc.otherQueue}},
			}}}
			for i := range 1000 {
				s.addJob("a", i%5 == 0, true)
				if i < tc.plainJobs {
					s.addJob("a", true, false)
				}
				if i < tc.otherTeams {
					s.addJob("b", true, true)
				}
			}
			server := httptest.NewServer(s)
			defer server.Close()
			c, _ := kube.New("test", &rest.Config{Host: server.URL})
			got, err := List(t.Context(), c, tc.namespace)
			if sent := s.workloadsSent.Load(); err != nil || sent > tc.mostWorkloadsToBeSent {
				t.Fatalf("%d Workloads were sent; error: %v", sent, err)
			}

			sets, _ := kube.List[*liveJobSet](t.Context(), c, jobSets(tc.namespace))
			var peers explain.Peers
			var queues []kueue.LocalQueue
			_, _ = listKueue(t.Context(), c, "workloads", "", &peers.All), listKueue(t.Context(), c, "localqueues", "", &queues)
			want := Statuses(sets, peers, queues)
			if want[0].Place == nil {
				t.Fatal("the first job has no place")
			}
			if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Status{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}
