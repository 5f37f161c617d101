package testkit

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// Saved returns a file of lines as editors and other tools also save it, by what differs. It must have # comments,
// and no value that spans lines.
func Saved(clean string) map[string]string {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	return map[string]string{
		"CRLF":                crlf,
		"a byte-order mark":   "\ufeff" + clean,
		"UTF-16":              string(wide),
		"trailing spaces":     strings.ReplaceAll(clean, "\n", "  \n"),
		"no last newline":     strings.TrimSuffix(clean, "\n"),
		"comments, not ASCII": strings.ReplaceAll(clean, "\n", "\n\n# größe: 日本語 it's\n"),
	}
}
