// Package ui writes for people and for scripts: results on standard output,
// progress and questions on standard error.
package ui

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Console is the process's three streams. NewConsole makes one whose output is safe for a terminal.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// Plain turns colour off even on a terminal.
	Plain bool

	// tracing says that requests are being shown, whose lines a redraw would erase.
	tracing bool
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := fileOf(stream)
	return ok && term.IsTerminal(int(f.Fd()))
}

func fileOf(stream any) (*os.File, bool) {
	if w, ok := stream.(io.Writer); ok {
		stream = Unguarded(w)
	}
	f, ok := stream.(*os.File)
	return f, ok
}

// size returns a terminal's columns and rows, or zeros for anything else.
func size(stream any) (width, height int) {
	if f, ok := fileOf(stream); ok {
		width, height, _ = term.GetSize(int(f.Fd()))
	}
	return max(width, 0), max(height, 0)
}

// Clean makes text from a cluster, a cloud or a file safe for a terminal: it
// loses escape sequences, and control characters other than newline and tab.
func Clean(s string) string {
	if !strings.ContainsFunc(s, isControl) {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	return strings.Map(func(r rune) rune {
		if isControl(r) {
			return -1
		}
		return r
	}, ansi.Strip(s))
}

// oneLine is Clean for a table cell or a status line.
func oneLine(s string) string { return strings.Join(strings.Fields(Clean(s)), " ") }

// Printf writes a line of the result.
func (c *Console) Printf(format string, args ...any) {
	fmt.Fprintln(c.Out, Clean(fmt.Sprintf(format, args...)))
}

// Infof writes a line that is not part of the result.
func (c *Console) Infof(format string, args ...any) {
	hang(c.Err, "", Clean(fmt.Sprintf(format, args...)))
}

// Warnf writes a warning.
func (c *Console) Warnf(format string, args ...any) {
	hang(Unguarded(c.Err), c.paint(c.Err, ansi.Yellow, "warning:")+" ", Clean(fmt.Sprintf(format, args...)))
}

// Error writes why the command failed.
func (c *Console) Error(err error) {
	hang(Unguarded(c.Err), c.paint(c.Err, ansi.Red, "error:")+" ", Clean(err.Error()))
}

// JSON writes v as the result.
func (c *Console) JSON(v any) error {
	enc := json.NewEncoder(c.Out)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// Confirm asks a question, and returns an error unless the answer is yes.
func (c *Console) Confirm(ctx context.Context, question string) error {
	if !IsTerminal(c.In) {
		return errors.New("this needs confirmation and there is no terminal to ask on; nothing was changed. Pass --yes to go ahead")
	}
	fmt.Fprintf(c.Err, "%s [y/N] ", Clean(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.In).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(c.Err)
	}
	return errors.New("declined; nothing was changed")
}

func (c *Console) paint(stream io.Writer, colour ansi.BasicColor, s string) string {
	if c.Plain || !IsTerminal(stream) {
		return s
	}
	return ansi.NewStyle().ForegroundColor(colour).Styled(s)
}
