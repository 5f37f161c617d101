package compat

import (
	"slices"
	"strings"
	"testing"
)

func FuzzWordsSurviveQuoting(f *testing.F) {
	f.Add(`--labels a=b,c="d e" '' --x=\'y \` + "\n--z")
	f.Fuzz(func(t *testing.T, text string) {
		words, err := shellWords(text)
		if err != nil {
			return
		}
		var quoted []string
		for _, word := range words {
			// A newline is quoted apart, so that no backslash before it reads as a continued line.
			quoted = append(quoted, "'"+strings.NewReplacer("'", `'\''`, "\n", "''\n").Replace(word)+"'")
		}
		if again, err := shellWords(strings.Join(quoted, " ")); err != nil || !slices.Equal(words, again) {
			t.Fatalf("%q came back as %q, %v", words, again, err)
		}
	})
}
