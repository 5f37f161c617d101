package components

import (
	"context"
	"fmt"
	"go/version"
	"os/exec"
	"strings"
)

// checkGo says what is needed, unless the go command can build the pinned modules.
func checkGo(ctx context.Context, work string) error {
	least := kubernetesPins.parsed().Go.Version
	unfit := func(why string) error {
		return fmt.Errorf("the sandbox is built from source on first use, which needs Go %s or newer, and %s; install Go from https://go.dev/dl", least, why)
	}
	path, err := exec.LookPath("go")
	if err != nil {
		return unfit("there is no go command on PATH")
	}
	dir, err := kubernetesPins.unpack(work)
	if err != nil {
		return err
	}
	// Inside the module, a go command that may fetch a newer toolchain does so, and answers for that one.
	out, err := runGo(ctx, dir, func(string) bool { return false }, "env", "GOVERSION")
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return fmt.Errorf("%w\n%w", unfit(path+" cannot serve as that"), err)
	}
	found, _, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	switch {
	case found == "": // GOVERSION came with Go 1.16.
		return unfit(path + " is older")
	case version.IsValid(found) && version.Compare(found, "go"+least) < 0:
		return unfit(path + " is " + found)
	}
	return nil
}
