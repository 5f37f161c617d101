// Package words puts numbers and lists into the sentences of messages.
package words

import (
	"cmp"
	"fmt"
	"strings"
)

// Count writes a number with its noun, as in "1 job" and "2 jobs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Few writes at most the given number of items and counts the rest, or says "none".
func Few(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return cmp.Or(strings.Join(items, ", "), "none")
}
