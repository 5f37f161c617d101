package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// rerunWithoutNetwork runs this program again in a new network namespace. The
// user namespace around it lets anyone do that.
func rerunWithoutNetwork(ctx context.Context, variable string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), variable), os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its sandboxes
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("a rival runs only in a network namespace, and none could be made: %w; unset XPK and GCLUSTER", err)
	}
	return cmd.Wait()
}

// openLoopback brings up the one interface of a new network namespace.
func openLoopback() error {
	if err := checkOnlyLoopback(); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("bring up the loopback interface", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// uncache drops a program from the page cache. While a file is there as it was
// written, Linux maps more of it into a process, and counts that as its memory.
func uncache(program string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}
