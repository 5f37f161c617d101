package clusterfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// maxMistakes is how many of a file's mistakes are listed.
const maxMistakes = 50

// mistake is a problem and its place in the file, which is zero if it has none.
type mistake struct {
	spec.Problem
	at manifest.Position
}

// Explain returns the file's own mistakes and those in err as one spec.Problems,
// in the file's order, each as "cluster.yaml:14:11: pools[1].type: ...".
// An error that is not about the user's input comes back as it is.
func (f *File) Explain(err error) error {
	found, ok := f.locate(err)
	if !ok && len(f.mistakes) == 0 {
		return err
	}
	all := slices.Concat(f.mistakes, found)
	slices.SortStableFunc(all, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(a.at.Line, b.at.Line), cmp.Compare(a.at.Column, b.at.Column))
	})
	var problems spec.Problems
	for _, m := range all {
		if len(problems) == maxMistakes {
			problems.Addf("", "stopped after %d mistakes", maxMistakes)
			break
		}
		if !slices.Contains(problems, m.Problem) {
			problems = append(problems, m.Problem)
		}
	}
	return problems.Err()
}

// locate returns the mistakes in err, and whether they are all that it holds.
func (f *File) locate(err error) (found []mistake, only bool) {
	if err == nil {
		return nil, true
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		only = true
		for _, err := range joined.Unwrap() {
			more, ok := f.locate(err)
			found, only = append(found, more...), only && ok
		}
		return found, only
	}
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		for _, p := range problems {
			// Text that is written in the file, such as a manifest, is known by its key and a line within it.
			key, _, _ := strings.Cut(p.Where, ":")
			if at, inline := f.places[key]; inline && strings.Contains(key, "[") {
				found = append(found, f.mistake(at, p.Where, p.Message))
			} else if p.Path == "" || p.Where != "" {
				found = append(found, mistake{Problem: p})
			} else if at, follows := f.find(p.Path); !follows {
				found = append(found, f.mistake(at, p.Path, p.Message))
			}
		}
		return found, true
	}
	e, ok := errors.AsType[*manifest.Error](err)
	switch {
	case !ok:
		return nil, false
	case e.Origin.File == f.name:
		return []mistake{f.mistake(manifest.Position{Line: e.Origin.Line, Column: e.Column}, "", e.Err.Error())}, true
	}
	return []mistake{{Problem: spec.Problem{Message: err.Error()}}}, true
}

// find returns where a path is written or, if it is not, the nearest thing that
// holds it. It also says whether a problem there follows from a known mistake.
func (f *File) find(path string) (at manifest.Position, follows bool) {
	for {
		at, follows = cmp.Or(at, f.places[path]), follows || f.unread[path]
		if path == "" {
			return at, follows
		}
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
}

// addf records a mistake that is found while reading.
func (f *File) addf(at manifest.Position, path, format string, args ...any) {
	f.mistakes = append(f.mistakes, f.mistake(at, path, fmt.Sprintf(format, args...)))
	if path != "" {
		f.unread[path] = true
	}
}

func (f *File) mistake(at manifest.Position, path, message string) mistake {
	where := manifest.Origin{File: f.name, Line: at.Line}.String()
	if at.Column > 0 {
		where += fmt.Sprintf(":%d", at.Column)
	}
	if path != "" {
		where += ": " + path
	}
	return mistake{spec.Problem{Path: path, Where: where, Message: message}, at}
}
