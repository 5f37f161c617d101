package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func homeWith(t *testing.T, files ...string) string {
	t.Helper()
	home := t.TempDir()
	if err := os.Mkdir(stateDir(home), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		if err := os.WriteFile(filepath.Join(stateDir(home), name), []byte("{}"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestStateLeftByAKillIsDownAndDiscarded(t *testing.T) {
	home := homeWith(t, stateFile, lockFile)
	if _, err := Open(home); !errors.Is(err, ErrDown) {
		t.Fatalf("got %v, want ErrDown", err)
	}
	if err := Down(t.Context(), home); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(home); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestDownSparesAFolderThatIsNotASandbox(t *testing.T) {
	home := homeWith(t, "notes.txt")
	if err := Down(t.Context(), home); err == nil || !strings.Contains(err.Error(), "not a sandbox's") {
		t.Errorf("got %v, want a refusal", err)
	}
	if _, err := os.Stat(filepath.Join(stateDir(home), "notes.txt")); err != nil {
		t.Error(err)
	}
}

func TestExportsSurviveAShell(t *testing.T) {
	const value = `it's "$HOME" \ ; #`
	got, err := exec.Command("sh", "-c", Exports(map[string]string{"V": value})+`printf %s "$V"`).Output()
	if err != nil || string(got) != value {
		t.Errorf("got %q, %v; want %q", got, err, value)
	}
}

func TestAFolderIsKnownAsASandboxsUntilItIsEmpty(t *testing.T) {
	names := []string{lockFile}
	for i := range 300 {
		names = append(names, strconv.Itoa(i))
	}
	dir := stateDir(homeWith(t, names...))
	removed := make(chan error, 1)
	go func() { removed <- remove(dir) }()
	for len(removed) == 0 {
		if _, err := os.Stat(filepath.Join(dir, lockFile)); err != nil {
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("the lock file went before %d others", len(left))
			}
			break
		}
	}
	if err := <-removed; err != nil {
		t.Error(err)
	}
}
