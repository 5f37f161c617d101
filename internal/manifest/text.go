package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile returns a user's file as Text does.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer func() { _ = f.Close() }()
	return Read(path, f)
}

// Read is ReadFile for a stream. Errors say name.
func Read(name string, r io.Reader) ([]byte, error) {
	data, err := readLimited(r)
	if err != nil {
		return nil, fileError(name, err)
	}
	return Text(name, data)
}

// Text returns data as UTF-8 with LF line endings and no byte-order mark. It
// takes UTF-8, or UTF-16 with a mark, of up to MaxSize bytes. Errors say name.
func Text(name string, data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, Origin{File: name}.Errorf("is larger than the limit of %d MiB", MaxSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Origin{File: name}.Errorf("%w; save the file as UTF-8", err)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Origin{name, number}.Errorf("this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

// readLimited stops one byte past MaxSize, which is enough for Text to refuse.
func readLimited(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, MaxSize+1))
}

// fileError says the path once, and not the system call.
func fileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &Error{Origin: Origin{File: path}, Err: err}
}
