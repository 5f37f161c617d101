// Package tffunc holds the functions of Terraform's language whose result
// depends only on their arguments. Most come from go-cty, as Terraform's do; the
// rest are written here from its function reference.
package tffunc

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// All returns the functions by name. Callers share the map, and must not change it.
func All() map[string]function.Function { return all() }

var all = sync.OnceValue(func() map[string]function.Function {
	functions := map[string]function.Function{
		// Numbers.
		"abs":      stdlib.AbsoluteFunc,
		"ceil":     stdlib.CeilFunc,
		"floor":    stdlib.FloorFunc,
		"log":      stdlib.LogFunc,
		"max":      stdlib.MaxFunc,
		"min":      stdlib.MinFunc,
		"parseint": stdlib.ParseIntFunc,
		"pow":      stdlib.PowFunc,
		"signum":   stdlib.SignumFunc,

		// Text.
		"basename":    onText(path.Base),
		"chomp":       stdlib.ChompFunc,
		"dirname":     onText(path.Dir),
		"endswith":    textTest(strings.HasSuffix),
		"format":      bounded(stdlib.FormatFunc, formatGrowth),
		"formatlist":  bounded(stdlib.FormatListFunc, formatGrowth),
		"indent":      bounded(stdlib.IndentFunc, indentGrowth),
		"join":        bounded(stdlib.JoinFunc, joinGrowth),
		"lower":       stdlib.LowerFunc,
		"regex":       stdlib.RegexFunc,
		"regexall":    stdlib.RegexAllFunc,
		"replace":     define(replace, cty.String, cty.String, cty.String),
		"split":       stdlib.SplitFunc,
		"startswith":  textTest(strings.HasPrefix),
		"strcontains": textTest(strings.Contains),
		"strrev":      stdlib.ReverseFunc,
		"substr":      stdlib.SubstrFunc,
		"title":       stdlib.TitleFunc,
		"trim":        stdlib.TrimFunc,
		"trimprefix":  stdlib.TrimPrefixFunc,
		"trimspace":   stdlib.TrimSpaceFunc,
		"trimsuffix":  stdlib.TrimSuffixFunc,
		"upper":       stdlib.UpperFunc,

		// Collections.
		"alltrue":         define(allTrue, cty.List(cty.Bool)),
		"anytrue":         define(anyTrue, cty.List(cty.Bool)),
		"chunklist":       stdlib.ChunklistFunc,
		"coalesce":        variadic(coalesce, anything),
		"coalescelist":    stdlib.CoalesceListFunc,
		"compact":         stdlib.CompactFunc,
		"concat":          stdlib.ConcatFunc,
		"contains":        stdlib.ContainsFunc,
		"distinct":        stdlib.DistinctFunc,
		"element":         stdlib.ElementFunc,
		"flatten":         stdlib.FlattenFunc,
		"index":           define(index, anything, anything),
		"keys":            stdlib.KeysFunc,
		"length":          define(length, anything),
		"lookup":          variadic(lookup, anything, anything, cty.String),
		"matchkeys":       define(matchKeys, cty.List(anything), cty.List(anything), cty.List(anything)),
		"merge":           stdlib.MergeFunc,
		"one":             define(one, anything),
		"range":           stdlib.RangeFunc,
		"reverse":         stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setproduct":      bounded(stdlib.SetProductFunc, productGrowth),
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"sum":             define(sum, cty.List(cty.Number)),
		"transpose":       define(transpose, cty.Map(cty.List(cty.String))),
		"values":          stdlib.ValuesFunc,
		"zipmap":          stdlib.ZipmapFunc,

		// Encodings and digests.
		"base64decode": define(base64Decode, cty.String),
		"base64encode": onText(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		"base64gzip":   define(base64Gzip, cty.String),
		"base64sha256": digest(sha256.New, base64.StdEncoding.EncodeToString),
		"base64sha512": digest(sha512.New, base64.StdEncoding.EncodeToString),
		"csvdecode":    stdlib.CSVDecodeFunc,
		"jsondecode":   stdlib.JSONDecodeFunc,
		"jsonencode":   stdlib.JSONEncodeFunc,
		"md5":          digest(md5.New, hex.EncodeToString),
		"sha1":         digest(sha1.New, hex.EncodeToString),
		"sha256":       digest(sha256.New, hex.EncodeToString),
		"sha512":       digest(sha512.New, hex.EncodeToString),
		"urlencode":    onText(url.QueryEscape),
		"yamldecode":   ctyyaml.YAMLDecodeFunc,
		"yamlencode":   ctyyaml.YAMLEncodeFunc,

		// Times.
		"formatdate": stdlib.FormatDateFunc,
		"timeadd":    stdlib.TimeAddFunc,
		"timecmp":    define(timeCompare, cty.String, cty.String),

		// Networks.
		"cidrhost":    define(cidrHost, cty.String, cty.Number),
		"cidrnetmask": define(cidrNetmask, cty.String),
		"cidrsubnet":  define(cidrSubnet, cty.String, cty.Number, cty.Number),
		"cidrsubnets": variadic(cidrSubnets, cty.Number, cty.String),

		// Types.
		"can":      tryfunc.CanFunc,
		"tobool":   stdlib.MakeToFunc(cty.Bool),
		"tolist":   stdlib.MakeToFunc(cty.List(anything)),
		"tomap":    stdlib.MakeToFunc(cty.Map(anything)),
		"tonumber": stdlib.MakeToFunc(cty.Number),
		"toset":    stdlib.MakeToFunc(cty.Set(anything)),
		"tostring": stdlib.MakeToFunc(cty.String),
		"try":      tryfunc.TryFunc,
	}
	for _, name := range []string{"abspath", "bcrypt", "file", "filebase64", "fileexists", "fileset", "pathexpand", "plantimestamp", "templatefile", "timestamp", "uuid"} {
		functions[name] = variadic(impure, anything)
	}
	return functions
})

// anything is the type of a parameter that takes every type.
var anything = cty.DynamicPseudoType

func impure([]cty.Value) (cty.Value, error) {
	return cty.NilVal, errors.New("its result depends on the machine or the moment, so a plan would never settle; pass the value in as a variable")
}

// body is a function's work. Its arguments are known and of the declared types.
type body func(args []cty.Value) (cty.Value, error)

// define makes a function of arguments that may not be null.
func define(run body, params ...cty.Type) function.Function {
	return function.New(spec(run, params))
}

// variadic is define with any number of further arguments, which may be null.
func variadic(run body, rest cty.Type, params ...cty.Type) function.Function {
	s := spec(run, params)
	s.VarParam = &function.Parameter{Name: "values", Type: rest, AllowNull: true, AllowDynamicType: true}
	return function.New(s)
}

func spec(run body, params []cty.Type) *function.Spec {
	s := &function.Spec{
		Type: function.StaticReturnType(anything),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			for _, arg := range args {
				if !arg.IsWhollyKnown() {
					return cty.DynamicVal, nil
				}
			}
			return run(args)
		},
	}
	for i, t := range params {
		s.Params = append(s.Params, function.Parameter{Name: fmt.Sprintf("#%d", i+1), Type: t, AllowDynamicType: true})
	}
	return s
}
