package cli

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/ui"
)

func (a *app) globalFlags(fs *pflag.FlagSet) {
	fs.BoolVar(&a.sandbox, "sandbox", false, "aim at the local sandbox in place of Google Cloud")
	fs.BoolVar(&a.dryRun, "dry-run", false, "show what would be done, and write nothing")
	fs.BoolVarP(&a.yes, "yes", "y", false, "answer yes to every question")
	fs.BoolVar(&a.verbose, "verbose", false, "show each request on standard error, with no secrets")

	// The rest are xpk's. slipway never downloads or checks for other programs and never works
	// through the user's kubeconfig, so either value of those switches describes what it does.
	xpk := pflag.NewFlagSet("", pflag.ContinueOnError)
	xpk.BoolVar(&a.yes, "force", false, "")
	xpk.BoolVar(&a.yes, "quiet", false, "")
	xpk.Bool("dependency-auto-download", true, "")
	xpk.Bool("sandbox-kubeconfig", false, "")
	xpk.Bool("skip-validation", false, "")
	xpk.String("project-number", "", "")
	xpk.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	fs.AddFlagSet(xpk)
}

// group adds flags that help shows together, in the order in which they are defined.
func group(cmd *cobra.Command, title string, define func(*pflag.FlagSet)) {
	fs := pflag.NewFlagSet(title, pflag.ContinueOnError)
	fs.SortFlags, cmd.Flags().SortFlags = false, false
	define(fs)
	fs.VisitAll(func(f *pflag.Flag) { _ = fs.SetAnnotation(f.Name, groupAnnotation, []string{title}) })
	cmd.Flags().AddFlagSet(fs)
}

// refuse makes flags of xpk that a command cannot honour fail with the reason.
func refuse(cmd *cobra.Command, reason string, names ...string) {
	for _, name := range names {
		cmd.Flags().Bool(name, false, "")
		cmd.Flags().Lookup(name).Hidden = true
		_ = cmd.Flags().SetAnnotation(name, refusalAnnotation, []string{reason})
	}
}

// nameFlags rewrites the paths of a spec's problems as the flags that set them.
// A path that is not in flags is the flag of the same name, with hyphens for underscores.
func nameFlags(err error, flags map[string]string) error {
	problems, ok := errors.AsType[spec.Problems](err)
	if !ok {
		return err
	}
	problems = slices.Clone(problems)
	for i, p := range problems {
		if p.Path == "" || p.Where != "" {
			continue
		}
		path := p.Path
		if list, item, ok := strings.Cut(path, "["); ok {
			_, rest, _ := strings.Cut(item, "]")
			path = list + rest
		}
		problems[i].Where = flags[path]
		// A flag that fills in a whole mapping is named with the key inside it.
		for outer := path; problems[i].Where == "" && strings.Contains(outer, "."); {
			if outer = outer[:strings.LastIndex(outer, ".")]; flags[outer] != "" {
				problems[i].Where = flags[outer] + ": " + path[len(outer)+1:]
			}
		}
		if problems[i].Where == "" {
			problems[i].Where = "--" + strings.NewReplacer("_", "-", ".", "-").Replace(path)
		}
	}
	return problems
}

// duration is a flag that takes a number of seconds, as in xpk, or a number with a unit.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // Help leaves out a default of this form.
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, scale = days+"h", 24
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 || parsed > math.MaxInt64/scale {
		return errors.New("give a number of seconds, or a number with a unit such as 90s, 15m, 2h or 1d")
	}
	*d = duration(parsed * scale)
	return nil
}

// output is the -o flag of a command that reports.
type output struct {
	console *ui.Console
	json    bool
}

func (a *app) outputFlag(cmd *cobra.Command) *output {
	o := &output{console: a.console}
	cmd.Flags().VarP(o, "output", "o", "`format` of the result: table or json")
	return o
}

func (o *output) Type() string   { return "format" }
func (o *output) String() string { return "" }

func (o *output) Set(format string) error {
	if o.json = strings.EqualFold(format, "json"); !o.json && !strings.EqualFold(format, "table") {
		return errors.New("the formats are table and json")
	}
	return nil
}

// print writes v as JSON if that was asked for, and otherwise calls text, which shows the same value to people.
func (o *output) print(v any, text func() error) error {
	if o.json {
		return o.console.JSON(v)
	}
	return text()
}
