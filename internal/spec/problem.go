package spec

import (
	"fmt"
	"strings"
)

// Problem is a mistake in what the user gave. It is found before anything is
// changed, and the process exits with the code for bad input.
type Problem struct {
	// Path is the key that is wrong, as in "pools[1].type". It may be empty.
	Path string
	// Where is how the user would find it: a flag, or a file and line. It takes Path's place in the message.
	Where string
	// Message names the cause and the way out.
	Message string
}

func (p Problem) String() string {
	switch {
	case p.Where != "":
		return p.Where + ": " + p.Message
	case p.Path != "":
		return p.Path + ": " + p.Message
	}
	return p.Message
}

// Problems is every mistake that was found, so that one run reports them all.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Addf records a mistake at a path.
func (ps *Problems) Addf(path, format string, args ...any) {
	*ps = append(*ps, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Err returns the problems as an error, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Invalidf returns one mistake in the user's input as an error.
func Invalidf(format string, args ...any) error {
	return Problems{{Message: fmt.Sprintf(format, args...)}}
}
