package manifest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/slipway-dev/slipway/internal/trust"
)

// Upstream returns the objects of a release manifest whose URL pins a version,
// so that it never changes and can be cached for good.
func (l Loader) Upstream(ctx context.Context, address string) ([]Object, error) {
	address, err := l.Mirrored(address)
	if err != nil {
		return nil, err
	}
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	entry := filepath.Join(l.CacheDir, fmt.Sprintf("%x.yaml", sha256.Sum256([]byte(address))))
	if l.CacheDir != "" {
		// An entry that is missing or damaged is fetched again.
		if data, ok := readEntry(entry); ok {
			if objects, err := decodeRelease(trust.Printable(u), data); err == nil {
				return objects, nil
			}
		}
	}

	reply, err := l.download(ctx, address)
	if err != nil {
		return nil, err
	}
	objects, err := decodeRelease(reply.name, reply.body)
	if err == nil && l.CacheDir != "" && !reply.noStore {
		_ = writeWhole(entry, append(seal(reply.body), reply.body...)) // a full or read-only disk costs only the next download
	}
	return objects, err
}

// Mirrored returns address with Mirror, if it is set, in place of its scheme
// and host.
func (l Loader) Mirrored(address string) (string, error) {
	if l.Mirror == "" {
		return address, nil
	}
	u, err := parseURL(address)
	if err != nil {
		return "", err
	}
	mirror, err := parseURL(l.Mirror)
	if err != nil {
		return "", fmt.Errorf("SLIPWAY_MIRROR: %w", err)
	}
	mirrored := mirror.JoinPath(u.EscapedPath())
	mirrored.RawQuery = u.RawQuery
	return mirrored.String(), nil
}

// decodeRelease gives no *Error, because a bad release is not the user's mistake.
func decodeRelease(name string, data []byte) ([]Object, error) {
	objects, err := Decode(name, data)
	if first, ok := errors.AsType[*Error](err); ok {
		return nil, fmt.Errorf("%s: not a release manifest (%s); it starts %.100q", first.Origin, first.Err.Error(), data)
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s: not a release manifest: it holds no objects", name)
	}
	return objects, err
}

// seal is the first line of a cache entry. YAML that was cut short later, as by a copy, often still parses.
func seal(data []byte) []byte { return fmt.Appendf(nil, "# sha256:%x\n", sha256.Sum256(data)) }

func readEntry(path string) (data []byte, ok bool) {
	entry, err := os.ReadFile(path)
	_, data, _ = bytes.Cut(entry, []byte("\n"))
	return data, err == nil && bytes.HasPrefix(entry, seal(data))
}

// writeWhole leaves path complete or as it was, whenever the machine stops.
func writeWhole(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
