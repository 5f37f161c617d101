package tffunc

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// maxGrowth is the most bytes that one call may add to its arguments.
const maxGrowth = 16 << 20

var errTooLarge = errors.New("the result would be larger than the limit of 16 MiB")

// bounded guards a function that can make a huge result from small arguments.
// growth estimates the bytes that it would add.
func bounded(f function.Function, growth func(args []cty.Value) float64) function.Function {
	return function.New(&function.Spec{
		Params:   f.Params(),
		VarParam: f.VarParam(),
		Type:     f.ReturnTypeForValues,
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if cty.TupleVal(args).IsWhollyKnown() && growth(args) > maxGrowth {
				return cty.NilVal, errTooLarge
			}
			return f.Call(args)
		},
	})
}

func indentGrowth(args []cty.Value) float64 {
	spaces, _ := args[0].AsBigFloat().Float64()
	return spaces * float64(max(strings.Count(args[1].AsString(), "\n"), 1))
}

func joinGrowth(args []cty.Value) float64 {
	items := 0
	for _, list := range args[1:] {
		items += list.LengthInt()
	}
	return float64(items) * float64(len(args[0].AsString()))
}

func productGrowth(args []cty.Value) float64 {
	const bytesPerRow = 160
	size := float64(bytesPerRow)
	for _, set := range args {
		size *= float64(set.LengthInt())
	}
	return size
}

var verbWidths = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%%|%[-+# ]*(\d*)\.?(\d*)`) })

func formatGrowth(args []cty.Value) float64 {
	var size float64
	for _, verb := range verbWidths().FindAllStringSubmatch(args[0].AsString(), -1) {
		for _, digits := range verb[1:] {
			width, _ := strconv.ParseFloat(digits, 64) // 0 where there is none
			size += width
		}
	}
	return size
}
