package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAListDoesNotSitOutAConversionWebhookThatIsDown(t *testing.T) {
	for message, want := range map[string]int32{
		"storage is (re)initializing: failed to list: conversion webhook for kueue.x-k8s.io/v1beta1, Kind=ClusterQueue failed": 1,
		"too many requests, please try again later": 2,
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if w.Header().Set("Content-Type", "application/json"); requests.Add(1) > 1 {
				fmt.Fprint(w, `{"items": []}`)
				return
			}
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 429, "message": %q}`, message)
		}))
		defer server.Close()
		c, err := New("c1", &rest.Config{Host: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := List[struct{}](t.Context(), c, Core("pods", "")); requests.Load() != want || WebhookDown(err) != (want == 1) {
			t.Errorf("%s: got %v after %d requests, want %d", message, err, requests.Load(), want)
		}
	}
}
