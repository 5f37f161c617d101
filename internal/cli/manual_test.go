package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/testkit"
)

var (
	// invocation finds slipway where a shell would run it, and takes its words up to the next operator or comment.
	invocation = regexp.MustCompile(`(?m)(?:^\s*(?:\$ |[A-Z_]+=\S+ )*|[(|;&] *)slipway ((?:'[^']*'|"[^"]*"|[^\n'"|;&<>#)])*)`)
	argument   = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
	codeSpan   = regexp.MustCompile("`([^`]+)`")
)

func invocationsIn(script string) (all [][]string) {
	for _, m := range invocation.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		var args []string
		for _, word := range argument.FindAllString(m[1], -1) {
			if word != "..." {
				args = append(args, strings.Trim(word, `'"`))
			}
		}
		all = append(all, args)
	}
	return all
}

// parseLine checks a command line without running it. One that is not whole need only name a command and flags that exist.
func parseLine(args []string, whole bool) error {
	root := newRoot()
	args, err := expandFlags(root, args)
	if err != nil {
		return err
	}
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil && whole {
		return err
	}
	switch given := cmd.Flags().Args(); {
	case onlyGroups(cmd) && len(given) > 0 && (whole || given[0] != strings.ToUpper(given[0])):
		return fmt.Errorf("%s has no command %s", cmd.CommandPath(), given[0])
	case onlyGroups(cmd) && whole && !cmd.Flags().Changed("help"):
		return errors.New("a command is missing")
	case whole:
		return cmd.ValidateArgs(given)
	}
	return nil
}

// TestEveryCommandLineThatWeShowParses covers all of them. e2e/testdata/manual.txtar runs the manual's.
func TestEveryCommandLineThatWeShowParses(t *testing.T) {
	found := 0
	try := func(where, script string, whole bool) {
		for _, args := range invocationsIn(script) {
			found++
			if err := parseLine(args, whole); err != nil {
				t.Errorf("%s: slipway %s: %v", where, strings.Join(args, " "), err)
			}
		}
	}
	for _, cmd := range shown(newRoot()) {
		try("the help of "+cmd.CommandPath(), cmd.Example, true)
	}
	for _, page := range pages(t) {
		for i, part := range strings.Split(page.text, "```") {
			switch language, code, _ := strings.Cut(part, "\n"); {
			case i%2 == 0:
				for _, span := range codeSpan.FindAllStringSubmatch(part, -1) {
					try(page.path, strings.ReplaceAll(span[1], "\n", " "), false)
				}
			case language == "sh":
				try(page.path, code, true)
			default: // Of a transcript, only what follows a prompt is typed.
				try(page.path, strings.Join(regexp.MustCompile(`(?m)^\$ (?:.*\\\n)*.*`).FindAllString(code, -1), "\n"), true)
			}
		}
	}
	if found < 150 {
		t.Errorf("found only %d command lines", found)
	}
	for _, wrong := range []string{"slipway cluster make", "x=$(slipway job ls --colour)", "slipway workload why a \\\n b", "slipway doctor --timeout soon"} {
		if args := invocationsIn(wrong); len(args) != 1 || parseLine(args[0], true) == nil {
			t.Errorf("%q passes as %q", wrong, args)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for _, from := range all {
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(from.text, -1) {
			path := from.path
			if m[1] != "" {
				path = filepath.Join(filepath.Dir(path), m[1])
			}
			i := slices.IndexFunc(all, func(p manualPage) bool { return p.path == path })
			if _, err := os.Stat(filepath.Join(testkit.Root(), path)); err != nil || m[2] != "" && (i < 0 || !slices.Contains(all[i].anchors(), m[2])) {
				t.Errorf("%s: nothing is at %s", from.path, m[0][1:])
			}
		}
		if strings.HasPrefix(from.path, "docs/") && !strings.Contains(all[0].text, "("+from.path+")") {
			t.Errorf("the README does not list %s", from.path)
		}
	}
}

type manualPage struct{ path, text string }

func (p manualPage) anchors() (all []string) {
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(p.text, -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}

// pages returns the README, and then the rest of the manual.
func pages(t *testing.T) (all []manualPage) {
	t.Helper()
	docs, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	paths := []string{"README.md", "CHANGELOG.md"}
	for _, path := range docs {
		paths = append(paths, "docs/"+filepath.Base(path))
	}
	for _, path := range paths {
		text, err := os.ReadFile(filepath.Join(testkit.Root(), path))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, manualPage{path, string(text)})
	}
	return all
}

func TestTheTestsThatTheManualNamesExist(t *testing.T) {
	var source strings.Builder
	err := filepath.WalkDir(testkit.Root(), func(path string, _ fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(filepath.Base(path), ".txtar"); ok {
			fmt.Fprintf(&source, "func TestScripts/%s(\n", name)
		} else if err == nil && strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = os.ReadFile(path)
			source.Write(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages(t) {
		for _, name := range regexp.MustCompile(`\bTest[A-Z]\w+(?:/[a-z0-9.-]+)?`).FindAllString(page.text, -1) {
			if !strings.Contains(source.String(), "func "+name+"(") {
				t.Errorf("%s names %s, and there is no such test", page.path, name)
			}
		}
	}
}
