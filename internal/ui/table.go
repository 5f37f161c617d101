package ui

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Table is rows under a header.
type Table struct {
	rows [][]string
}

// NewTable starts a table with the given column names.
func NewTable(header ...string) *Table { return &Table{rows: [][]string{header}} }

// Row appends a row. An empty cell prints as "-", so that columns can be cut by white space.
func (t *Table) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(oneLine(fmt.Sprint(cell)), "-")
	}
	t.rows = append(t.rows, row)
}

// Table writes t as the result.
func (c *Console) Table(t *Table) error {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	w := bufio.NewWriter(c.Out)
	for _, row := range t.rows {
		last := len(row) - 1
		for i, cell := range row[:last] {
			fmt.Fprint(w, cell, strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		fmt.Fprintln(w, row[last])
	}
	return w.Flush()
}

// Age says how long ago t was, as kubectl does. It is empty for the zero time.
func Age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return duration.HumanDuration(time.Since(t))
}
