package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

// EnvVar is a variable of the job's environment. Its value is text: nothing in it is expanded.
type EnvVar struct{ Name, Value string }

// maxArgument is the most that Linux passes to a program in one argument or variable (MAX_ARG_STRLEN),
// less room for a variable's name.
const maxArgument = 127 << 10

// maxEnvVars bounds an env file.
const maxEnvVars = 10_000

// checkArgument never quotes the text, which may be a secret.
func checkArgument(text string) error {
	switch {
	case len(text) > maxArgument:
		return fmt.Errorf("it is longer than the %d KiB that Linux can pass to a program; put it in a file in the image", maxArgument>>10)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errors.New("it is not UTF-8 text, which is all that Kubernetes can carry")
	}
	return nil
}

func (v EnvVar) check() error {
	if len(validation.IsEnvVarName(v.Name)) > 0 {
		return errors.New("a variable is NAME=VALUE, and its name has only letters, digits and underscores and does not start with a digit")
	}
	if err := checkArgument(v.Value); err != nil {
		return fmt.Errorf("the value of %s: %w", v.Name, err)
	}
	return nil
}

// ParseEnv reads NAME=VALUE. A bare NAME takes its value from lookup.
func ParseEnv(text string, lookup func(string) (string, bool)) (EnvVar, error) {
	name, value, given := strings.Cut(text, "=")
	v := EnvVar{name, value}
	if err := v.check(); err != nil || given {
		return v, err
	}
	if v.Value, given = lookup(name); !given {
		return v, fmt.Errorf("%s has no value and is not set in this shell; write %s=VALUE", name, name)
	}
	return v, nil
}

// ParseEnvFile reads lines of [export] NAME=VALUE, with comments. A value in quotes may span lines.
// As in a shell, a backslash within double quotes escapes only ", \, $ and `. Nothing is expanded.
func ParseEnvFile(file, text string, lookup func(string) (string, bool)) ([]EnvVar, error) {
	var vars []EnvVar
	lines := map[string]int{}
	for number := 1; text != ""; {
		entry, rest, err := cutEnvEntry(text)
		if err == nil && entry != "" {
			var v EnvVar
			switch v, err = ParseEnv(entry, lookup); {
			case err != nil && !strings.Contains(entry, "="):
				// Such a line is often the rest of a secret above it, so it is not quoted.
				err = errors.New("a variable is NAME=VALUE, or the NAME of one that is set in this shell; a value of several lines needs quotes")
			case err == nil && lines[v.Name] != 0:
				err = fmt.Errorf("%s is repeated; it is first on line %d", v.Name, lines[v.Name])
			case len(vars) == maxEnvVars:
				err = fmt.Errorf("the file has more than the limit of %d variables", maxEnvVars)
			}
			vars, lines[v.Name] = append(vars, v), number
		}
		if err != nil {
			return nil, Problems{{Where: fmt.Sprintf("%s:%d", file, number), Message: err.Error()}}
		}
		number += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return vars, nil
}

// cutEnvEntry returns the first entry of text as ParseEnv takes it, or "" for a blank line or a comment.
func cutEnvEntry(text string) (entry, rest string, err error) {
	const blank = " \t"
	line, rest, _ := strings.Cut(text, "\n")
	name, value, given := strings.Cut(uncomment(line), "=")
	if words := strings.Fields(name); len(words) == 2 && words[0] == "export" {
		name = words[1]
	}
	name, value = strings.Trim(name, blank), strings.Trim(value, blank)
	if !given {
		return name, rest, nil
	}
	if !strings.HasPrefix(value, `"`) && !strings.HasPrefix(value, "'") {
		return name + "=" + value, rest, nil
	}
	_, text, _ = strings.Cut(text, "=")
	text = strings.TrimLeft(text, blank)
	quote := text[0]
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == quote:
			after, rest, _ := strings.Cut(text[i+1:], "\n")
			if strings.Trim(uncomment(after), blank) != "" {
				return "", "", errors.New("there is text after the closing quote; put the whole value in one pair of quotes")
			}
			return name + "=" + string(unquoted), rest, nil
		case quote == '"' && text[i] == '\\' && i+1 < len(text) && strings.IndexByte("\"\\$`", text[i+1]) >= 0:
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return "", "", errors.New("the quote that opens this value is never closed")
}

// uncomment cuts a line at a # that starts a word.
func uncomment(line string) string {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			return line[:i]
		}
	}
	return line
}

// ParseExitCodes reads a comma list of exit codes and ranges, such as 1,10-12.
func ParseExitCodes(text string) ([]int32, error) {
	var codes []int32
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(strings.TrimSpace(from), 10, 8)
		last, err2 := strconv.ParseUint(strings.TrimSpace(to), 10, 8)
		if err1 != nil || err2 != nil || first == 0 || first > last {
			return nil, fmt.Errorf("%q is not an exit code from 1 to 255, or a range such as 10-12", item)
		}
		for code := first; code <= last; code++ {
			codes = append(codes, int32(code))
		}
	}
	return codes, nil
}

// imagePattern finds what a kubelet would refuse only after the job has waited its turn:
// capitals in the path, spaces, a scheme, an empty tag.
var imagePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]{0,127})?(@\w+:[a-f0-9]{32,})?$`)
})

func checkImage(path, image string, ps *Problems) {
	if image != "" && !imagePattern().MatchString(image) {
		ps.Addf(path, "%q is not the name of an image, such as python:3.12 or gcr.io/my-project/trainer:v1", image)
	}
}
