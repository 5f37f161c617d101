package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/suggest"
)

const (
	refusalAnnotation = "refused"
	// wordsAnnotation marks a flag that takes every word up to the next flag, as a comma list.
	wordsAnnotation = "words"
)

// expandFlags rewrites the forms that Python's argparse takes and pflag does not, so that
// xpk's command lines work: a unique prefix of a flag, and --no-X for a switch X.
func expandFlags(root *cobra.Command, args []string) ([]string, error) {
	cmd, _, err := root.Find(args)
	if err != nil || cmd.FParseErrWhitelist.UnknownFlags {
		return args, nil // Running the command reports it.
	}
	cmd.InitDefaultHelpFlag()
	flags := cmd.Flags()
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		// xpk has one short flag of several letters.
		if rest, ok := strings.CutPrefix(args[i], "-tgps"); ok && (rest == "" || rest[0] == '=') {
			args[i] = "--termination-grace-period-seconds" + rest
		}
		word, isLong := strings.CutPrefix(args[i], "--")
		if !isLong {
			if short, ok := strings.CutPrefix(word, "-"); ok && len(short) == 1 && takesValue(flags.ShorthandLookup(short)) {
				i++
			}
			continue
		}
		name, value, hasValue := strings.Cut(word, "=")
		if f := flags.Lookup(strings.TrimPrefix(name, "no-")); f != nil && f.Name != name && flags.Lookup(name) == nil && !takesValue(f) && !hasValue {
			args[i] = "--" + f.Name + "=false"
			continue
		}
		f, err := findFlag(cmd, name)
		if err != nil {
			return nil, err
		}
		if reason := f.Annotations[refusalAnnotation]; reason != nil {
			return nil, spec.Invalidf("--%s is not supported: %s", f.Name, reason[0])
		}
		if args[i] = "--" + f.Name; hasValue {
			args[i] += "=" + value
		} else if takesValue(f) {
			i++
		}
		for f.Annotations[wordsAnnotation] != nil && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			args = slices.Replace(args, i, i+2, args[i]+","+args[i+1])
		}
	}
	return args, nil
}

func takesValue(f *pflag.Flag) bool { return f != nil && f.NoOptDefVal == "" }

func findFlag(cmd *cobra.Command, prefix string) (*pflag.Flag, error) {
	if f := cmd.Flags().Lookup(prefix); f != nil {
		return f, nil
	}
	var known, matches []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if known = append(known, "--"+f.Name); strings.HasPrefix(f.Name, prefix) {
			matches = append(matches, "--"+f.Name)
		}
	})
	switch len(matches) {
	case 0:
		return nil, spec.Invalidf("unknown flag --%s%s; see `%s --help`", prefix, suggest.Hint("--"+prefix, known), cmd.CommandPath())
	case 1:
		return cmd.Flags().Lookup(matches[0][2:]), nil
	}
	return nil, spec.Invalidf("--%s could mean %s", prefix, strings.Join(matches, " or "))
}
