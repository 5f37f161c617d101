package ui

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// Hang writes a paragraph of the result after a label, with its later lines beneath its first word.
func (c *Console) Hang(text, label string, args ...any) {
	hang(c.Out, Clean(fmt.Sprintf(label, args...)), Clean(text))
}

// Sayf writes sentences of the result. Unlike Printf, it breaks them between words to fit a terminal.
func (c *Console) Sayf(format string, args ...any) { c.Hang(fmt.Sprintf(format, args...), "") }

// hang folds only for a terminal, so that a pipe gets each message on one line, for grep.
func hang(w io.Writer, label, text string) {
	width, _ := size(w)
	fmt.Fprintln(w, Fold(label, text, width))
}

// word is what is never broken, with the space before it. A command that ends a line or is
// in backquotes counts as one word, so that it can be copied: the terminal wraps it if need be.
var word = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(" *(?:(?:slipway|gcloud|kubectl) [a-z-]+ [^`,;]*--.*[^.]$|(?:`[^`]*`|[^ ])+)")
})

// Fold puts text after a label, and breaks it between words to fit width, unless that is 0.
func Fold(label, text string, width int) string {
	margin := strings.Repeat(" ", ansi.StringWidth(label))
	var out strings.Builder
	out.WriteString(label)
	for i, line := range strings.Split(text, "\n") {
		if i > 0 {
			out.WriteString("\n" + margin)
		}
		if width == 0 || len(margin)+ansi.StringWidth(line) <= width {
			out.WriteString(line)
			continue
		}
		// An indented line, or an item of a list, keeps its indent.
		indent := margin + strings.Repeat(" ", len(line)-len(strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(line, " "), "- "), " ")))
		column := len(margin)
		for _, w := range word().FindAllString(line, -1) {
			if column > len(indent) && column+ansi.StringWidth(w) > width {
				out.WriteString("\n" + indent)
				column, w = len(indent), strings.TrimLeft(w, " ")
			}
			out.WriteString(w)
			column += ansi.StringWidth(w)
		}
	}
	return out.String()
}
