package plan

import (
	"maps"
	"slices"
)

// Differences lists, in order of path, the wanted values that are not so. What is not wanted is not compared.
func Differences(have, want map[string]string) []Field {
	var fields []Field
	for _, path := range slices.Sorted(maps.Keys(want)) {
		if have[path] != want[path] {
			fields = append(fields, Field{Path: path, From: have[path], To: want[path]})
		}
	}
	return fields
}
