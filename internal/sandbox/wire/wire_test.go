package wire

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const trip = 50 * time.Millisecond

// pipes is a listener with no network under it, so that these tests run on a simulated clock.
type pipes struct {
	conns chan net.Conn
	close func()
}

func newPipes() pipes {
	conns := make(chan net.Conn)
	return pipes{conns, sync.OnceFunc(func() { close(conns) })}
}

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { p.close(); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	p.conns <- server
	return client, nil
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

// trips gets the URLs all at once, and returns the round trips that it took.
func trips(t *testing.T, client *http.Client, urls ...string) float64 {
	t.Helper()
	start := time.Now()
	var gets sync.WaitGroup
	for _, url := range urls {
		gets.Go(func() {
			response, err := client.Get(url)
			if err != nil {
				t.Error(err)
				return
			}
			defer func() { _ = response.Body.Close() }()
			if body, _ := io.ReadAll(response.Body); string(body) != "hello" {
				t.Errorf("got %q", body)
			}
		})
	}
	gets.Wait()
	return float64(time.Since(start)) / float64(trip)
}

func TestKubernetesCostsTwoRoundTripsToConnectAndOneForEachWave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, network := New(0), newPipes()
		server := &httptest.Server{Listener: w.KubernetesListener(network), EnableHTTP2: true, Config: &http.Server{Handler: w.Kubernetes(http.HandlerFunc(hello))}}
		server.StartTLS()
		client := &http.Client{Transport: &http.Transport{DialContext: network.dial, ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		w.Begin(trip)
		got := []float64{trips(t, client, "https://k/a"), trips(t, client, "https://k/b", "https://k/c")}
		if want := []float64{3, 1}; !slices.Equal(got, want) {
			t.Errorf("took %v round trips, want %v", got, want)
		}
		if trace := w.End(); trace.Connections != 1 || !slices.Equal(trace.Rounds(), []int{1, 2, 2}) || trace.Requests[0].Bytes != len("hello") {
			t.Errorf("traced %+v in rounds %v", trace, trace.Rounds())
		}
		client.CloseIdleConnections()
		time.Sleep(10 * trip)
		server.Close()
	})
}

func TestTheCloudCostsAConnectionForEachService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, network := New(trip), newPipes()
		serviceOf := func(r *http.Request) string { return strings.TrimPrefix(r.URL.Path, "/") }
		server := &httptest.Server{Listener: w.CloudListener(network), Config: &http.Server{Handler: w.Cloud(serviceOf, http.HandlerFunc(hello))}}
		server.Start()
		defer server.Close()
		client := &http.Client{Transport: &http.Transport{DialContext: network.dial}}
		defer client.CloseIdleConnections()
		const gke, compute = "http://c/container", "http://c/compute"
		got := []float64{trips(t, client, gke), trips(t, client, gke, gke), trips(t, client, compute)}
		client.CloseIdleConnections()
		synctest.Wait()
		if got, want := append(got, trips(t, client, gke)), []float64{3, 1, 3, 3}; !slices.Equal(got, want) {
			t.Errorf("took %v round trips, want %v", got, want)
		}
	})
}

func TestARequestFollowsOnlyAnswersThatHadComeBack(t *testing.T) {
	trace := Trace{Latency: 10, Requests: []Request{
		{Status: 200, Arrived: 0, Answered: 1},
		{Status: 200, Arrived: 5, Answered: 30}, // sent while the first answer was on its way
		{Status: 200, Arrived: 11, Answered: 12},
		{Arrived: 22}, // never answered
		{Status: 200, Arrived: 40, Answered: 41},
	}}
	if got, want := trace.Rounds(), []int{1, 1, 2, 3, 3}; !slices.Equal(got, want) || trace.InSeries() != 3 {
		t.Errorf("got rounds %v and %d in series, want %v", got, trace.InSeries(), want)
	}
}
