package ui

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// NewConsole guards the two output streams: whatever is written to them, by whatever
// route, has no character that a terminal would act on. A pipe may end at one too.
func NewConsole(in io.Reader, out, err io.Writer) *Console {
	return &Console{In: in, Out: &guard{to: out}, Err: &guard{to: err}}
}

// Unguarded returns the stream below a console's, for slipway's own colours
// and cursor movements, and for bytes that must arrive as they are.
func Unguarded(w io.Writer) io.Writer {
	if g, ok := w.(*guard); ok {
		return g.to
	}
	return w
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// guard writes a control character as \u001b, which in a JSON string means the same.
type guard struct {
	to io.Writer

	mu sync.Mutex
	// partial is the start of a character whose end is in the next write.
	partial []byte
}

func (g *guard) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	rest := p
	if len(g.partial) > 0 {
		rest = slices.Concat(g.partial, p)
	}
	safe := make([]byte, 0, len(rest))
	for utf8.FullRune(rest) {
		r, size := utf8.DecodeRune(rest)
		if rest = rest[size:]; isControl(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r) // A byte that is not UTF-8 has become U+FFFD.
		}
	}
	g.partial = append([]byte(nil), rest...)
	if _, err := g.to.Write(safe); err != nil {
		return 0, err
	}
	return len(p), nil
}
