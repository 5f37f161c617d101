package image

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"
)

const (
	// WorkDir is where the folder goes.
	WorkDir = "/app"
	// Files from largeFile up have a layer of their own, so that editing code does not send them again.
	// They are mostly weights and archives, which do not shrink, so that layer is not compressed.
	largeFile = 1 << 20
	chunk     = 256 << 10
)

// stamp is the time of everything in an image. Python cannot build a wheel from files older than 1980.
func stamp() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

// Code is a folder whose layers have been measured.
type Code struct {
	*Folder
	layers []layer
}

// layer keeps no bytes. They are made once to be measured, and again if a registry lacks them.
type layer struct {
	dir     string
	entries []entry
	level   int
	kind    types.MediaType
	measured
}

type measured struct {
	digest, diffID v1.Hash
	size           int64
}

// Pack reads the folder's files to find the digests of its layers.
func (f *Folder) Pack(ctx context.Context) (*Code, error) {
	large, small := layer{dir: f.Dir, level: gzip.NoCompression}, layer{dir: f.Dir, level: gzip.BestSpeed}
	for _, e := range f.entries {
		if e.size >= largeFile {
			large.entries = append(large.entries, e)
		} else {
			small.entries = append(small.entries, e)
		}
	}
	code := &Code{f, []layer{large, small}}
	if large.entries == nil {
		code.layers = code.layers[1:]
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range code.layers {
		l := &code.layers[i]
		group.Go(func() (err error) {
			l.measured, err = l.write(ctx, io.Discard)
			return err
		})
	}
	return code, group.Wait()
}

func (l *layer) Digest() (v1.Hash, error)            { return l.digest, nil }
func (l *layer) DiffID() (v1.Hash, error)            { return l.diffID, nil }
func (l *layer) Size() (int64, error)                { return l.size, nil }
func (l *layer) MediaType() (types.MediaType, error) { return l.kind, nil }

// Compressed streams the layer until the reader is closed. It fails if the files are no longer those that were measured.
func (l *layer) Compressed() (io.ReadCloser, error) {
	r, w := io.Pipe()
	go func() {
		again, err := l.write(context.Background(), w)
		if err == nil && again != l.measured {
			err = changed(l.firstModified())
		}
		w.CloseWithError(err)
	}()
	return r, nil
}

func (l *layer) firstModified() string {
	for _, e := range l.entries {
		name := filepath.Join(l.dir, e.name)
		if info, err := os.Lstat(name); e.mode.IsRegular() && (err != nil || !info.ModTime().Equal(e.modified)) {
			return name
		}
	}
	return "a file in " + l.dir
}

var errChanged = errors.New("changed while the image was being built")

func changed(name string) error {
	return fmt.Errorf("%s %w; run the same command again, or list it in %s", name, errChanged, ignoreFile)
}

// meter hashes and counts what passes through it, until its context ends.
type meter struct {
	ctx  context.Context
	next io.Writer
	sum  hash.Hash
	size int64
}

func (m *meter) Write(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	m.sum.Write(p)
	m.size += int64(len(p))
	return m.next.Write(p)
}

func (m *meter) hash() v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(m.sum.Sum(nil))}
}

func (l *layer) write(ctx context.Context, w io.Writer) (measured, error) {
	blob := &meter{ctx: ctx, next: w, sum: sha256.New()}
	buffer := bufio.NewWriterSize(blob, chunk)
	// Even what is only stored is framed as gzip, the one form that every registry and runtime takes.
	zip, err := gzip.NewWriterLevel(buffer, l.level)
	if err != nil {
		return measured{}, err
	}
	plain := &meter{ctx: ctx, next: zip, sum: sha256.New()}
	if err := l.archive(tar.NewWriter(plain)); err != nil {
		return measured{}, err
	}
	err = errors.Join(zip.Close(), buffer.Flush())
	return measured{blob.hash(), plain.hash(), blob.size}, err
}

// archive writes what depends only on names, contents and the executable bit.
func (l *layer) archive(w *tar.Writer) error {
	// A file that has become a link since it was listed cannot lead out of a Root.
	root, err := os.OpenRoot(l.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	a := archive{w, root, map[string]bool{".": true}, make([]byte, chunk)}
	err = a.folder(WorkDir[1:])
	for i := 0; err == nil && i < len(l.entries); i++ {
		err = a.add(l.entries[i])
	}
	if err != nil {
		return err
	}
	return w.Close()
}

type archive struct {
	*tar.Writer
	root    *os.Root
	folders map[string]bool
	buffer  []byte
}

func (a archive) folder(name string) error {
	if a.folders[name] {
		return nil
	}
	a.folders[name] = true
	if err := a.folder(path.Dir(name)); err != nil {
		return err
	}
	return a.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, ModTime: stamp()})
}

func (a archive) add(e entry) error {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: path.Join(WorkDir[1:], filepath.ToSlash(e.name)), Mode: 0o644, Size: e.size, ModTime: stamp()}
	if e.mode.IsDir() {
		return a.folder(header.Name)
	}
	if err := a.folder(path.Dir(header.Name)); err != nil {
		return err
	}
	if !e.mode.IsRegular() {
		header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, filepath.ToSlash(e.link), 0o777
		return a.WriteHeader(header)
	}
	if e.mode&0o100 != 0 {
		header.Mode = 0o755
	}
	file, err := a.root.Open(e.name)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return unreadable(filepath.Join(a.root.Name(), e.name), failure.Err)
	}
	defer func() { _ = file.Close() }()
	if err := a.WriteHeader(header); err != nil {
		return err
	}
	// A log that grows meanwhile, perhaps with slipway's own output, goes in as it was listed.
	n, err := io.CopyBuffer(a, io.LimitReader(file, e.size), a.buffer)
	if err == nil && n < e.size {
		return changed(file.Name())
	}
	return err
}
