package ui

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Table is rows under a header.
type Table struct {
	rows  [][]string
	minor []string
}

// gap is the space between columns.
const gap = 2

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

// Minor names the columns that a narrow terminal can do without, the least needed first.
func (t *Table) Minor(columns ...string) *Table {
	t.minor = columns
	return t
}

// Table writes t as the result. Anything but a terminal gets every column, and a line for each row.
func (c *Console) Table(t *Table) error {
	width, _ := size(c.Out)
	return t.write(c.Out, width)
}

// write fits the table to a width, unless that is 0. First the minor columns go.
// The cells that are still too far right then move to a line beneath their row.
func (t *Table) write(to io.Writer, width int) error {
	header := t.rows[0]
	widths, columns := make([]int, len(header)), make([]int, len(header))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i], columns[i] = max(widths[i], ansi.StringWidth(cell)), i
		}
	}
	fits := func(columns []int) bool {
		total := -gap
		for _, i := range columns {
			total += widths[i] + gap
		}
		return width == 0 || total <= width
	}
	for _, name := range t.minor {
		if !fits(columns) {
			columns = slices.DeleteFunc(columns, func(i int) bool { return header[i] == name })
		}
	}
	inline := len(columns)
	for inline > 1 && !fits(columns[:inline]) {
		inline--
	}
	w := bufio.NewWriter(to)
	for n, row := range t.rows {
		for _, i := range columns[:inline-1] {
			fmt.Fprint(w, row[i], strings.Repeat(" ", widths[i]-ansi.StringWidth(row[i])+gap))
		}
		fmt.Fprintln(w, row[columns[inline-1]])
		for _, i := range columns[inline:] {
			if n > 0 && row[i] != "-" {
				fmt.Fprintln(w, Fold("  "+strings.ToLower(header[i])+": ", row[i], width))
			}
		}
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
