package kubelet

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sort"
	"sync"
	"time"
)

// stampLayout is the kubelet's: RFC 3339 with all nine digits.
const stampLayout = "2006-01-02T15:04:05.000000000Z07:00"

// runLog is the output of one run of a container. The text is in a file that is
// open only while it is used, since there may be thousands.
type runLog struct {
	path string

	mu      sync.Mutex
	lines   []line
	size    int64
	midLine bool
	closed  bool
	grown   chan struct{} // closed at the next write, or the end
}

// line is where and when a line of a log begins.
type line struct{ offset, unixNano int64 }

// logQuery selects from a log.
type logQuery struct {
	follow, previous, timestamps bool
	since                        time.Time
	tail                         int // negative for all lines
	limitBytes                   int // zero for no limit
}

func newRunLog(path string) *runLog { return &runLog{path: path, grown: make(chan struct{})} }

// Write never fails: a full disk loses output, but does not block the container.
func (l *runLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return len(text), nil
	}
	if err := l.store(text); err != nil {
		slog.Warn("a container's output is lost", "error", err)
		return len(text), nil
	}
	now := time.Now().UnixNano()
	for part := range bytes.Lines(text) {
		if !l.midLine {
			l.lines = append(l.lines, line{l.size, now})
		}
		l.size += int64(len(part))
		l.midLine = part[len(part)-1] != '\n'
	}
	close(l.grown)
	l.grown = make(chan struct{})
	return len(text), nil
}

func (l *runLog) store(text []byte) error {
	if l.size == 0 {
		if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(text, l.size)
	return errors.Join(err, file.Close())
}

func (l *runLog) printf(format string, args ...any) { _, _ = fmt.Fprintf(l, format+"\n", args...) }

func (l *runLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	close(l.grown)
}

// discard frees the space of a log that can no longer be asked for.
func (l *runLog) discard() { _ = os.Remove(l.path) }

// snapshot is a log at one moment.
type snapshot struct {
	lines  []line
	size   int64
	closed bool
	grown  <-chan struct{}
}

func (l *runLog) snapshot() snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return snapshot{l.lines, l.size, l.closed, l.grown}
}

// start returns the offset of line i, or of the end.
func (s snapshot) start(i int) int64 {
	if i < len(s.lines) {
		return s.lines[i].offset
	}
	return s.size
}

// copyTo writes the selected lines, and calls flush whenever it has caught up.
func (l *runLog) copyTo(ctx context.Context, out io.Writer, flush func() error, q logQuery) error {
	s := l.snapshot()
	first := sort.Search(len(s.lines), func(i int) bool { return !time.Unix(0, s.lines[i].unixNano).Before(q.since) })
	if q.tail >= 0 {
		first = max(first, len(s.lines)-q.tail)
	}
	for offset := s.start(first); ; s = l.snapshot() {
		if offset < s.size {
			if err := l.copyFrom(out, s, offset, q.timestamps); err != nil {
				return err
			}
			offset = s.size
		}
		if err := flush(); err != nil || s.closed || !q.follow {
			return err
		}
		select {
		case <-s.grown:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// copyFrom writes a snapshot from an offset, which may be within a line, to its end.
func (l *runLog) copyFrom(out io.Writer, s snapshot, offset int64, timestamps bool) error {
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	text, buffered := bufio.NewReader(io.NewSectionReader(file, offset, s.size-offset)), bufio.NewWriter(out)
	if timestamps {
		for _, line := range s.lines[sort.Search(len(s.lines), func(i int) bool { return s.lines[i].offset >= offset }):] {
			if _, err := io.CopyN(buffered, text, line.offset-offset); err != nil {
				return err
			}
			offset = line.offset
			_, _ = buffered.WriteString(time.Unix(0, line.unixNano).UTC().Format(stampLayout) + " ") // Flush reports a failure
		}
	}
	_, err = io.Copy(buffered, text)
	return errors.Join(err, buffered.Flush())
}
