package manifest

import "fmt"

// The limits on input, which docs/files.md states. They are far above real use: Kueue's release manifest,
// the largest that slipway reads itself, is about 2 MiB.
const (
	// MaxSize is the most bytes in a file, a download or a rendered template.
	MaxSize = 16 << 20
	// MaxEntries is the most lines and list entries in a manifest. Memory goes by
	// these and not by bytes.
	MaxEntries = 200_000
	// MaxDepth is how deep a manifest or a template may nest.
	MaxDepth = 100
	// MaxAliased is the most values that a manifest's aliases may expand to.
	// Their text may come to MaxSize.
	MaxAliased = 100_000
	// MaxTemplateSize is the most bytes in a template before it is rendered.
	MaxTemplateSize = 1 << 20
	// MaxTemplateParts is the most lines, ${ } and %{ } in a template. HCL's
	// parser takes time by the square of the lines.
	MaxTemplateParts = 20_000
	// MaxLoops is the most turns that all the loops of a template may take.
	MaxLoops = 100_000
	// MaxProblems is how many of a file's mistakes are listed.
	MaxProblems = 50

	// maxExpression is the most tokens in one ${ } or %{ }.
	maxExpression = 5_000
)

// TooLarge is the error for a download of more than limit bytes.
func TooLarge(limit int64) error {
	return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}

// Entries counts what can start a value, which bounds the size of a tree before it is built.
func Entries(text []byte) int {
	return countAll(text, "\n", "\u0085", "\u2028", "\u2029", ",", "[", "{", "- ", "-\t", "? ", "?\t")
}
