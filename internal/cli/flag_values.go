package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
)

// positive is a count, whose zero value means that the flag was left out.
type positive struct{ n *int }

func (p positive) Type() string { return "int" }

func (p positive) String() string { return "" }

func (p positive) Set(text string) (err error) {
	if *p.n, err = strconv.Atoi(text); err != nil || *p.n < 1 {
		return errors.New("give a whole number of at least 1")
	}
	return nil
}

// optionalBool defines a switch that stays nil when it is left out.
func optionalBool(fs *pflag.FlagSet, into **bool, name, usage string) {
	fs.BoolFunc(name, usage, func(text string) error {
		on, err := strconv.ParseBool(text)
		*into = &on
		return err
	})
}

func quantityInto(into **resource.Quantity) func(string) error {
	return func(text string) error {
		q, err := resource.ParseQuantity(text)
		if err != nil {
			return errors.New("give a Kubernetes quantity, such as 112 or 192Gi")
		}
		*into = &q
		return nil
	}
}
