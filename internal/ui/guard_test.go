package ui

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzNothingWrittenCanDriveATerminal(f *testing.F) {
	f.Add("plain\tgröße 日本\n", uint(9))
	f.Add("\x1b]52;c;eA==\a\x1b[2J\r\b\x7f", uint(1))
	f.Add("\u009b2J \x9b2J", uint(1))
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		cut %= uint(len(text) + 1)
		var out bytes.Buffer
		c := NewConsole(nil, &out, &out)
		for _, part := range []string{text[:cut], text[cut:]} {
			if n, err := c.Out.Write([]byte(part)); n != len(part) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(part), err)
			}
		}
		safe := func(s string) bool { return utf8.ValidString(s) && !strings.ContainsFunc(s, isControl) }
		if got := out.String(); !safe(got) || safe(text) && got != text {
			t.Errorf("%q came out as %q", text, got)
		}
		if !safe(Clean(text)) {
			t.Errorf("%q is cleaned to %q", text, Clean(text))
		}

		out.Reset()
		var read string
		if err := NewConsole(nil, &out, &out).JSON(text); err != nil || json.Unmarshal(out.Bytes(), &read) != nil || utf8.ValidString(text) && read != text {
			t.Errorf("%q is %q in JSON (%v)", text, &out, err)
		}
	})
}
