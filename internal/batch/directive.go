// Package batch runs Slurm scripts and interactive shells as Indexed Jobs under Kueue.
package batch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/slipway-dev/slipway/internal/spec"
)

// Setting is one of sbatch's options, from a flag or a directive.
type Setting struct {
	// Name is the option's long name.
	Name, Value string
	// Where is the flag, or the file, line and option.
	Where string

	directive bool
}

// directives is what the head of a script says.
type directives struct {
	lenient  bool
	settings []Setting
	warnings []string
	problems spec.Problems
}

const directiveMark = "#SBATCH"

// read follows sbatch: a directive starts in the first column, and the first command ends the search.
func (d *directives) read(file, script string) {
	number, inBody := 0, false
	for line := range strings.Lines(script) {
		number++
		where, trimmed := fmt.Sprintf("%s:%d", file, number), strings.TrimSpace(line)
		rest, marked := strings.CutPrefix(trimmed, directiveMark)
		switch {
		case !marked:
			inBody = inBody || trimmed != "" && trimmed[0] != '#'
		case inBody:
			d.warnings = append(d.warnings, where+": as in Slurm, #SBATCH lines after the first command are only comments")
			return
		case line[0] != '#':
			d.warnings = append(d.warnings, where+": as in Slurm, an indented #SBATCH line is only a comment")
		default:
			words, err := splitWords(rest)
			if err != nil {
				d.problems = append(d.problems, spec.Problem{Where: where, Message: err.Error()})
			}
			for len(words) > 0 {
				words = d.take(where, words)
			}
		}
	}
}

// take reads one option as getopt_long would, and returns the words that are left.
func (d *directives) take(where string, words []string) []string {
	word, words := words[0], words[1:]
	var (
		name, value string
		attached    bool
	)
	switch {
	case strings.HasPrefix(word, "--"):
		name, value, attached = strings.Cut(word, "=")
	case len(word) > 1 && word[0] == '-':
		name, value, attached = word[:2], word[2:], len(word) > 2
	case word == "hetjob" || word == "packjob":
		d.refuse(where, "a heterogeneous job is not supported; submit each part by itself")
		return nil
	default:
		d.refuse(where, fmt.Sprintf("%q is not an option; a value with spaces needs quotes, and a comment starts with #", word))
		return nil
	}
	o, err := findOption(name)
	if err != nil {
		d.refuse(where+": "+name, err.Error())
		for len(words) > 0 && !strings.HasPrefix(words[0], "-") {
			words = words[1:]
		}
		return words
	}
	where += ": --" + o.name
	switch {
	case o.takesValue && !attached && len(words) == 0:
		d.problems = append(d.problems, spec.Problem{Where: where, Message: "a value is missing"})
		return nil
	case o.takesValue && !attached:
		value, words = words[0], words[1:]
	case !o.takesValue && attached && len(name) == 2:
		words = slices.Insert(words, 0, "-"+value)
	}
	switch {
	case o.refused != "":
		d.refuse(where, o.refused)
	case o.ignored != "":
		d.warnings = append(d.warnings, where+" is ignored: "+o.ignored)
	default:
		d.settings = append(d.settings, Setting{Name: o.name, Value: value, Where: where, directive: true})
	}
	return words
}

func (d *directives) refuse(where, reason string) {
	if d.lenient {
		d.warnings = append(d.warnings, where+" is ignored: "+reason)
	} else {
		d.problems = append(d.problems, spec.Problem{Where: where, Message: reason + ". Remove it, or pass --ignore-unknown-flags"})
	}
}

// splitWords has sbatch's rules, which are not a shell's: a backslash escapes
// even within quotes, # starts a comment even within a word, and nothing is expanded.
func splitWords(line string) ([]string, error) {
	var (
		words           []string
		word            strings.Builder
		quote           rune
		escaped, inWord bool
	)
	for _, r := range line + "\n" {
		switch {
		case escaped && r != '\n':
			word.WriteRune(r)
			escaped = false
		case r == '\\':
			escaped, inWord = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote, inWord = r, true
		case r == '#' || unicode.IsSpace(r):
			if inWord {
				words = append(words, word.String())
			}
			if r == '#' {
				return words, nil
			}
			word.Reset()
			inWord = false
		default:
			word.WriteRune(r)
			inWord = true
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return words, nil
}
