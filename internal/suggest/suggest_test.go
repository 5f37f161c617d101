package suggest

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	keys := []string{"name", "zone", "pools", "slices", "nodes", "template_vars", "config_template_vars", "pools"}
	for _, tc := range []struct {
		claim, word string
		n           int
		want        []string
	}{
		{"a missing letter", "slice", 1, []string{"slices"}},
		{"swapped letters", "nmae", 1, []string{"name"}},
		{"letter case", "ZONE", 1, []string{"zone"}},
		{"another naming style", "templateVars", 1, []string{"template_vars"}},
		{"part of a longer key, closest first", "vars", 3, []string{"template_vars", "config_template_vars"}},
		{"a repeated candidate comes once", "pool", 3, []string{"pools"}},
		{"nothing alike", "reservation", 3, nil},
		{"an empty word", "", 3, nil},
		{"a huge word", strings.Repeat("x", 1<<20), 3, nil},
	} {
		t.Run(tc.claim, func(t *testing.T) {
			if got := Nearest(tc.word, keys, tc.n); !slices.Equal(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestHintIsEmptyWithoutAMatch(t *testing.T) {
	if got, want := Hint("spto", []string{"spot", "flex"}), `; did you mean "spot"?`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Hint("reservation", []string{"spot", "flex"}); got != "" {
		t.Errorf("got %q, want no hint", got)
	}
}
