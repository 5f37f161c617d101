package kubelet

import (
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLogQueries(t *testing.T) {
	const t0, t1, t2 = "2000-01-01T00:00:00.000000000Z ", "2000-01-01T00:00:01.000000000Z ", "2000-01-01T00:00:02.000000000Z "
	for name, tc := range map[string]struct {
		query logQuery
		want  string
	}{
		"all so far":             {logQuery{tail: -1}, "a\nb\nc"},
		"the last lines":         {logQuery{tail: 2}, "b\nc"},
		"since a time":           {logQuery{tail: -1, since: time.Date(2000, 1, 1, 0, 0, 1, 0, time.UTC)}, "c"},
		"followed to the end":    {logQuery{tail: 1, follow: true}, "cc\nd\n"},
		"stamped once each line": {logQuery{tail: -1, follow: true, timestamps: true}, t0 + "a\n" + t0 + "b\n" + t1 + "cc\n" + t2 + "d\n"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				log := newRunLog(filepath.Join(t.TempDir(), "log"))
				log.printf("a\nb")
				time.Sleep(time.Second)
				_, _ = io.WriteString(log, "c")
				go func() {
					time.Sleep(time.Second)
					log.printf("c\nd")
					log.close()
				}()
				var got strings.Builder
				if err := log.copyTo(t.Context(), &got, func() error { return nil }, tc.query); err != nil || got.String() != tc.want {
					t.Errorf("got %q, %v; want %q", got.String(), err, tc.want)
				}
				time.Sleep(time.Minute)
			})
		})
	}
}
