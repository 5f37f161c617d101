package image

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderOf makes a folder from names and contents. Content that starts with "-> " makes a link.
func folderOf(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(t, os.Symlink(strings.Replace(target, "$DIR", dir, 1), path))
		} else {
			check(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return dir
}

func (f *Folder) listing() string {
	var names []string
	for _, e := range f.entries {
		if e.link != "" {
			names = append(names, e.name+"->"+e.link)
		} else if !e.mode.IsDir() && e.name != ignoreFile {
			names = append(names, e.name)
		}
	}
	return strings.Join(names, " ")
}

func TestWhatIsLeftOut(t *testing.T) {
	for _, c := range []struct{ name, ignore, want, withheld string }{
		{"by default", "", "a.py data/big data/keep src/b.py", ".ssh key[1].json src/.env"},
		{"a file as Windows saves it", "\ufeff# data\r\n/data/\r\n**/.env\r\n", "a.py src/b.py", ".ssh key[1].json"},
		{"an exception in an ignored folder", "data\n!data/keep\n.ssh\nsrc\n*.json", "a.py data/keep", ""},
		{"an exception with a wildcard", "*\n!**/*.py", "a.py src/b.py", ""},
		{"an allow-list lifts no default", "*\n!src", "src/b.py", "src/.env"},
		{"a default that is named comes back", "data\n!src/.env\n!.git\n.git/objects", ".git/HEAD a.py src/.env src/b.py", ".ssh key[1].json"},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := map[string]string{ignoreFile: c.ignore}
			for name := range strings.FieldsSeq("a.py data/big data/keep src/b.py src/.env src/__pycache__/b.pyc .git/HEAD .git/objects/1 .ssh/id key[1].json") {
				files[name] = "x"
			}
			dir := folderOf(t, files)
			f, err := Scan(t.Context(), dir, []string{"", dir, filepath.Join(dir, "key[1].json")})
			check(t, err)
			if diff := cmp.Diff([]string{c.want, c.withheld}, []string{f.listing(), strings.Join(f.Withheld, " ")}); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLinksAreNotFollowedAndPipesNotOpened(t *testing.T) {
	outside := folderOf(t, map[string]string{"secret": "x"})
	dir := folderOf(t, map[string]string{"a": "x", "d/absolute": "-> $DIR/a", "d/up": "-> ../../x", "loop": "-> .", "out": "-> " + outside, ".wh.python": "x"})
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	f, err := Scan(t.Context(), dir, nil)
	check(t, err)
	want := []string{"a d/absolute->../a d/up->../../x loop->. out->" + outside, ".wh.python pipe", "d/up -> ../../x, out -> " + outside}
	if diff := cmp.Diff(want, []string{f.listing(), strings.Join(f.Unfit, " "), strings.Join(f.Outward, ", ")}); diff != "" {
		t.Error(diff)
	}
}

func TestBadPatternIsNamed(t *testing.T) {
	_, err := Scan(t.Context(), folderOf(t, map[string]string{ignoreFile: "ok\n[a-\n"}), nil)
	wantError(t, err, `.dockerignore:2: "[a-" is not a valid pattern`)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
