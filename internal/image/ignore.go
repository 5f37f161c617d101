package image

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

const (
	ignoreFile = ".dockerignore"
	// maxIgnoreFile is small because each pattern is compiled, and then tried on every path.
	maxIgnoreFile = 128 << 10
)

// rule is a list of patterns, with how one path matched it.
type rule struct {
	*patternmatcher.PatternMatcher
	info patternmatcher.MatchInfo
	out  bool
}

// rules is the three reasons to leave a path out.
type rules struct{ own, clutter, secrets rule }

func (f *Folder) rules(private []string) (r rules, err error) {
	clutter := []string{"**/.git", "**/__pycache__"}
	secrets := []string{
		"**/.env", "**/.ssh", "**/.gnupg", "**/.aws", "**/.azure", "**/.kube", "**/.docker", "**/.config/gcloud", "**/.config/slipway",
		"**/.netrc", "**/.git-credentials", "**/.pypirc", "**/application_default_credentials.json",
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "!", `\!`)
	for _, path := range private {
		if name, ok := f.inside(Resolve(path)); ok && path != "" && name != "." {
			secrets = append(secrets, literal.Replace(name))
		}
	}
	own, err := readPatterns(filepath.Join(f.Dir, ignoreFile))
	if err != nil {
		return r, err
	}
	if r.own.PatternMatcher, err = patternmatcher.New(own); err != nil {
		return r, err
	}
	if r.clutter, err = lifted(clutter, own); err != nil {
		return r, err
	}
	r.secrets, err = lifted(secrets, own)
	return r, err
}

func readPatterns(path string) ([]string, error) {
	if _, err := os.Lstat(path); os.IsNotExist(err) {
		return nil, nil
	}
	text, err := manifest.ReadFile(path)
	if err != nil {
		return nil, spec.Invalidf("%v", err)
	}
	if len(text) > maxIgnoreFile {
		return nil, spec.Invalidf("%s: is larger than the limit of %d KiB", path, maxIgnoreFile>>10)
	}
	var patterns []string
	for i, line := range bytes.Split(text, []byte("\n")) {
		pattern, err := ignorefile.ReadAll(bytes.NewReader(line))
		if err == nil {
			_, err = patternmatcher.MatchesOrParentMatches("x", pattern)
		}
		if err != nil {
			return nil, spec.Invalidf("%s:%d: %.100q is not a valid pattern: %v", path, i+1, line, err)
		}
		patterns = append(patterns, pattern...)
	}
	return patterns, nil
}

// lifted is defaults, less what the user's exceptions name outright.
// An allow-list of "*" and "!src" asks for src, and not for src/.env.
func lifted(defaults, own []string) (rule, error) {
	patterns := slices.Clone(defaults)
	for _, pattern := range own {
		if name, ok := strings.CutPrefix(pattern, "!"); ok {
			if named, _ := patternmatcher.MatchesOrParentMatches(name, defaults); named {
				patterns = append(patterns, pattern)
			}
		}
	}
	matcher, err := patternmatcher.New(patterns)
	return rule{PatternMatcher: matcher}, err
}

// at returns the verdicts on a child of the folder that r has judged.
func (r rules) at(name string) (_ rules, err error) {
	for _, one := range []*rule{&r.own, &r.clutter, &r.secrets} {
		if one.out, one.info, err = one.MatchesUsingParentResults(name, one.info); err != nil {
			break
		}
	}
	return r, err
}

// enters reports whether anything in a folder may go in: it does itself, or a "!" pattern may match in it.
func (r rule) enters(dir string) bool {
	dir += string(filepath.Separator)
	return !r.out || slices.ContainsFunc(r.Patterns(), func(p *patternmatcher.Pattern) bool {
		fixed := p.String()
		wild := strings.IndexAny(fixed, `*?[\`)
		if wild >= 0 {
			fixed = fixed[:wild]
		}
		return p.Exclusion() && (strings.HasPrefix(fixed, dir) || wild >= 0 && strings.HasPrefix(dir, fixed))
	})
}
