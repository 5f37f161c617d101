package ui

import (
	"strings"
	"testing"
)

func TestFoldBreaksBetweenWordsAndKeepsCommandsWhole(t *testing.T) {
	for _, tc := range []struct {
		label, text string
		width       int
		want        string
	}{
		{"error: ", "one two three four\nfive", 0, "error: one two three four\n       five"},
		{"error: ", "one two three four\nfive", 20, "error: one two three\n       four\n       five"},
		{"", "  - one two three four", 14, "  - one two\n    three four"},
		{"", "then see `slipway job ls`, and wait", 20, "then see\n`slipway job ls`,\nand wait"},
		{"", "See why with: slipway workload why a --cluster c1", 20, "See why with:\nslipway workload why a --cluster c1"},
		{"fix: ", "gcloud services enable a --project p", 20, "fix: gcloud services enable a --project p"},
		{"", "a lone ` is only text", 10, "a lone `\nis only\ntext"},
		{"", "日本語 日本語", 10, "日本語\n日本語"},
	} {
		if got := Fold(tc.label, tc.text, tc.width); got != tc.want {
			t.Errorf("got\n%s\nwant\n%s", got, tc.want)
		}
	}
}

func TestATableFitsItsTerminal(t *testing.T) {
	table := NewTable("NAME", "RESTARTS", "AGE", "REASON").Minor("RESTARTS")
	table.Row("a", 0, "3m", "waiting for more quota")
	table.Row("b", 1, "5m", "")
	for width, want := range map[int]string{
		0:  "NAME  RESTARTS  AGE  REASON\na     0         3m   waiting for more quota\nb     1         5m   -\n",
		33: "NAME  AGE  REASON\na     3m   waiting for more quota\nb     5m   -\n",
		26: "NAME  AGE\na     3m\n  reason: waiting for more\n          quota\nb     5m\n",
	} {
		var got strings.Builder
		if err := table.write(&got, width); err != nil || got.String() != want {
			t.Errorf("at %d columns: %v\n%swant\n%s", width, err, &got, want)
		}
	}
}
