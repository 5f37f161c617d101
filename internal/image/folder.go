package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway-dev/slipway/internal/spec"
)

// maxEntries bounds the listing, which is all that is held in memory.
const maxEntries = 200_000

// Folder is the listing of what goes into an image.
type Folder struct {
	// Dir is absolute, with no links in it.
	Dir   string
	Files int
	Bytes int64
	// Withheld may hold secrets, and .dockerignore does not mention it.
	Withheld []string
	// Unfit is what a layer cannot hold, such as sockets and devices.
	Unfit []string
	// Outward is the links that lead out of the folder. They go in as links.
	Outward []string

	entries []entry
}

// entry is a file, folder or link. Its name is relative to the Folder.
type entry struct {
	name, link string
	mode       fs.FileMode
	size       int64
	modified   time.Time
}

// Scan lists a folder, without following links. Private names more paths to withhold.
func Scan(ctx context.Context, dir string, private []string) (*Folder, error) {
	f := &Folder{Dir: Resolve(dir)}
	rules, err := f.rules(private)
	if err == nil {
		err = f.walk(ctx, ".", rules)
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, unreadable(path.Path, path.Err)
	}
	return f, err
}

func unreadable(path string, err error) error {
	return spec.Invalidf("cannot put %s in the image: %v. Fix that, or list it in %s", path, err, ignoreFile)
}

// Resolve makes a path absolute, and follows the links in as much of it as exists.
func Resolve(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// inside returns the name of an absolute path, if it is in the folder.
func (f *Folder) inside(path string) (string, bool) {
	name, err := filepath.Rel(f.Dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

func (f *Folder) walk(ctx context.Context, dir string, parent rules) error {
	children, err := os.ReadDir(filepath.Join(f.Dir, dir))
	if err != nil {
		return err
	}
	for _, child := range children {
		name := filepath.Join(dir, child.Name())
		r, err := parent.at(name)
		switch err = cmp.Or(err, ctx.Err()); {
		case err != nil, r.own.out, r.clutter.out:
		case r.secrets.out:
			f.Withheld = append(f.Withheld, name)
		default:
			err = f.add(name, child)
		}
		if err == nil && child.IsDir() && !isWhiteout(name) && r.own.enters(name) && r.clutter.enters(name) && r.secrets.enters(name) {
			err = f.walk(ctx, name, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isWhiteout finds a name that, in a layer, would delete a file of the base image.
func isWhiteout(name string) bool { return strings.HasPrefix(filepath.Base(name), ".wh.") }

func (f *Folder) add(name string, d fs.DirEntry) error {
	if len(f.entries) == maxEntries {
		return spec.Invalidf("%s holds more than %d files and folders; list data and virtual environments in %s, or name a smaller folder with --script-dir",
			f.Dir, maxEntries, ignoreFile)
	}
	info, err := d.Info()
	if err != nil {
		return err
	}
	e := entry{name: name, mode: info.Mode(), modified: info.ModTime()}
	switch {
	case isWhiteout(name), e.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		f.Unfit = append(f.Unfit, name)
		return nil
	case e.mode.IsRegular():
		e.size = info.Size()
		f.Files, f.Bytes = f.Files+1, f.Bytes+e.size
	case !e.mode.IsDir():
		if e.link, err = f.readLink(name); err != nil {
			return err
		}
	}
	f.entries = append(f.entries, e)
	return nil
}

// readLink makes an absolute link into the folder relative, so that it still works in the image.
func (f *Folder) readLink(name string) (string, error) {
	target, err := os.Readlink(filepath.Join(f.Dir, name))
	if err != nil {
		return "", err
	}
	if filepath.IsAbs(target) {
		if within, ok := f.inside(Resolve(target)); ok {
			return filepath.Rel(filepath.Dir(name), within)
		}
	} else if filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
		return target, nil
	}
	f.Outward = append(f.Outward, fmt.Sprintf("%s -> %s", name, target))
	return target, nil
}
