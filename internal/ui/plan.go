package ui

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Changes lists changes on a stream, one to a line, each above its fields and its risk.
func (c *Console) Changes(to io.Writer, changes []plan.Change) {
	w := bufio.NewWriter(Unguarded(to))
	defer w.Flush()
	width, _ := size(to)
	counts := map[plan.Action]int{}
	for _, ch := range changes {
		counts[ch.Action]++
		line := fmt.Sprintf("%s %s %s", ch.Action, ch.Kind, ch.Name)
		if ch.Detail != "" {
			line += " (" + ch.Detail + ")"
		}
		fmt.Fprintln(w, Fold(c.sign(to, ch.Action)+" ", oneLine(line), width))
		for _, f := range ch.Fields {
			line := fmt.Sprintf("%s: %s -> %s", f.Path, cmp.Or(f.From, "(none)"), cmp.Or(f.To, "(none)"))
			if f.Owner != "" {
				line += " (set by " + f.Owner + ")"
			}
			fmt.Fprintln(w, Fold("    ", oneLine(line), width))
		}
		if ch.Risk != "" {
			fmt.Fprintln(w, c.paint(to, ansi.Red, Fold("    ! ", oneLine(ch.Risk), width)))
		}
	}
	var totals []string
	for _, a := range []plan.Action{plan.Create, plan.Update, plan.Replace, plan.Delete} {
		if counts[a] > 0 {
			totals = append(totals, fmt.Sprintf("%d to %s", counts[a], a))
		}
	}
	if len(totals) == 0 {
		fmt.Fprintln(w, "No changes.")
		return
	}
	fmt.Fprintf(w, "Plan: %s.\n", strings.Join(totals, ", "))
}

func (c *Console) sign(w io.Writer, a plan.Action) string {
	switch a {
	case plan.Create:
		return c.paint(w, ansi.Green, "+")
	case plan.Update:
		return c.paint(w, ansi.Yellow, "~")
	case plan.Replace:
		return c.paint(w, ansi.Red, "±")
	default:
		return c.paint(w, ansi.Red, "-")
	}
}
