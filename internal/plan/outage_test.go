package plan

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOutageIsEnduredForAsLongAsIsAtStake(t *testing.T) {
	step := func(ctx context.Context) context.Context { return WithReporter(ctx, func(State, string) {}) }
	for name, tc := range map[string]struct {
		mark               func(context.Context) context.Context
		asked, least, most time.Duration
		mostAttempts       int
	}{
		"planning":             {context.WithoutCancel, 0, 3 * time.Second, 6 * time.Second, 10},
		"told to wait":         {context.WithoutCancel, 20 * time.Second, 180 * time.Second, 186 * time.Second, 10},
		"told to wait all day": {context.WithoutCancel, 24 * time.Hour, 9 * time.Minute, 10 * time.Minute, 10},
		"a step":               {step, 0, OutageLimit, OutageLimit + 8*time.Second, 135},
		"a long wait":          {Patient, 0, OutageLimit, OutageLimit + 8*time.Second, 135},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lengths := map[time.Duration]bool{}
				for range 3 {
					var outage Outage
					started, attempts := time.Now(), 1
					for outage.Endure(tc.mark(t.Context()), tc.asked) {
						attempts++
					}
					took := time.Since(started)
					if lengths[took] = true; took < tc.least || took > tc.most || attempts > tc.mostAttempts {
						t.Errorf("gave up after %s and %d attempts", took, attempts)
					}
				}
				if len(lengths) == 1 {
					t.Error("the pauses have no jitter")
				}
			})
		})
	}
}
