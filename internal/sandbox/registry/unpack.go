package registry

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Unpack copies the working folder of an image into dir, if the image is in the registry
// at address. No other registry is asked, so any other image leaves dir empty.
func Unpack(ctx context.Context, address, image, dir string) error {
	if address == "" || !strings.HasPrefix(image, address+"/") {
		return nil
	}
	ref, err := name.ParseReference(image)
	if err != nil {
		return err
	}
	pulled, err := remote.Image(ref, remote.WithContext(ctx))
	if err != nil {
		return err
	}
	config, err := pulled.ConfigFile()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	flat := mutate.Extract(pulled)
	defer func() { _, _ = flat.Close(), root.Close() }()
	for files := tar.NewReader(flat); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if name, ok := strings.CutPrefix(path.Join("/", header.Name), path.Join("/", config.Config.WorkingDir)+"/"); ok {
			if err := place(root, name, header, files); err != nil {
				return err
			}
		}
	}
}

func place(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, 0o700)
	}
	// A container that restarts finds its files as they are in the image.
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.RemoveAll(name)); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, header.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
