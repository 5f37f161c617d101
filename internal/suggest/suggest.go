// Package suggest finds what a person probably meant by a mistyped name or key.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Nearest returns up to n candidates that resemble word, closest first and in
// the given order among equals. Letter case is ignored. A candidate that is
// nothing like the word is left out, so the result may be empty.
func Nearest(word string, candidates []string, n int) []string {
	type match struct {
		name     string
		distance int
	}
	word = strings.ToLower(word)
	var matches []match
	for _, name := range candidates {
		if d, ok := resemblance(word, strings.ToLower(name)); ok {
			matches = append(matches, match{name, d})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.distance, b.distance) })

	var names []string
	for _, m := range matches {
		if len(names) < n && !slices.Contains(names, m.name) {
			names = append(names, m.name)
		}
	}
	return names
}

// Hint returns `; did you mean "x"?` to end an error message with, or "" when
// no candidate resembles word.
func Hint(word string, candidates []string) string {
	if names := Nearest(word, candidates, 1); len(names) > 0 {
		return fmt.Sprintf("; did you mean %q?", names[0])
	}
	return ""
}

// resemblance returns the edit distance, and whether the two are alike: a few
// slips apart, or one a recognisable part of the other.
func resemblance(a, b string) (distance int, alike bool) {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) >= 3 && strings.Contains(b, a) {
		return len(b) - len(a), true
	}
	// Two edits cover swapped letters, but must not replace a whole short word.
	allowed := min(max(2, len(b)/3), len(b)-1)
	if len(b)-len(a) > allowed {
		return 0, a == b
	}
	distance = levenshtein.Distance(a, b, nil)
	return distance, distance <= allowed
}
