package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

func answering(t *testing.T, body *string) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, *body) }))
	t.Cleanup(server.Close)
	c, err := New("test", &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const podList = `{"kind":"PodList","apiVersion":"v1","metadata":{"resourceVersion":"7"},"items":[
	{"metadata":{"name":"a"},"spec":{"priority":5,"volumes":[{"name":"v","configMap":{"name":"m"}}]}},{"metadata":{"name":"b"}}],"more":1}`

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	var body string
	c := answering(t, &body)
	for n := range len(podList) {
		body = podList[:n]
		if pods, err := List[corev1.Pod](t.Context(), c, Core("pods", "")); err == nil {
			t.Errorf("%q gave %d pods and no error", body, len(pods))
		}
	}
}

func TestListsDecodeAsTheAPIMeansThem(t *testing.T) {
	body := podList
	c := answering(t, &body)
	pods, err := List[corev1.Pod](t.Context(), c, Core("pods", ""))
	if err != nil || len(pods) != 2 || pods[0].Spec.Volumes[0].ConfigMap.Name != "m" {
		t.Errorf("got %+v, %v", pods, err)
	}
	trees, err := List[unstructured.Unstructured](t.Context(), c, Core("pods", ""))
	if priority, _, _ := unstructured.NestedInt64(trees[0].Object, "spec", "priority"); err != nil || Key(&trees[0]) != "Pod a" || priority != 5 {
		t.Errorf("got %+v, %v", trees, err)
	}
	body = `{"items":[{"kind":"LocalQueue","metadata":{"name":"q"}}]}`
	if queues, err := List[kueue.LocalQueue](t.Context(), c, Core("queues", "")); err != nil || queues[0].Kind != "LocalQueue" {
		t.Errorf("got %+v, %v", queues, err)
	}
	body = `{"items":null}`
	if pods, err := List[corev1.Pod](t.Context(), c, Core("pods", "")); err != nil || pods != nil {
		t.Errorf("got %+v, %v", pods, err)
	}
}

func TestCellsAreFoundByHeading(t *testing.T) {
	body := `{"kind":"Table","metadata":{"resourceVersion":"9"},"columnDefinitions":[{"name":"Name"},{"name":"Done"}],
		"rows":[{"cells":["a",null],"object":null},{"cells":["b","True"]}]}`
	var got []string
	version, err := answering(t, &body).EachRow(t.Context(), Core("things", ""), func(r *Row) {
		got = append(got, r.Text("Name"), r.Text("Done"), r.Text("Other"))
	})
	if diff := cmp.Diff([]string{"a", "", "", "b", "True", ""}, got); diff != "" || version != "9" || err != nil {
		t.Error(diff, version, err)
	}
}
