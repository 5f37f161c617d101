package ui

import "fmt"

// Trace returns the way to write the lines of --verbose, which are never folded.
func (c *Console) Trace() func(format string, args ...any) {
	c.tracing = true
	return func(format string, args ...any) { fmt.Fprintln(c.Err, oneLine(fmt.Sprintf(format, args...))) }
}
