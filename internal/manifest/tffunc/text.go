package tffunc

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"hash"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

func onText(f func(string) string) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(f(args[0].AsString())), nil
	}, cty.String)
}

func textTest(f func(text, part string) bool) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String)
}

func digest(newHash func() hash.Hash, encode func([]byte) string) function.Function {
	return onText(func(text string) string {
		h := newHash()
		h.Write([]byte(text))
		return encode(h.Sum(nil))
	})
}

// replace takes a pattern between slashes as a regular expression.
func replace(args []cty.Value) (cty.Value, error) {
	text, pattern, with := args[0].AsString(), args[1].AsString(), args[2].AsString()
	if len(pattern) < 2 || pattern[0] != '/' || pattern[len(pattern)-1] != '/' {
		if strings.Count(text, pattern)*len(with) > maxGrowth {
			return cty.NilVal, errTooLarge
		}
		return cty.StringVal(strings.ReplaceAll(text, pattern, with)), nil
	}
	re, err := regexp.Compile(pattern[1 : len(pattern)-1])
	if err != nil {
		return cty.NilVal, err
	}
	matches := 0
	re.ReplaceAllStringFunc(text, func(string) string { matches++; return "" })
	if matches*len(with)+strings.Count(with, "$")*len(text) > maxGrowth {
		return cty.NilVal, errTooLarge
	}
	return cty.StringVal(re.ReplaceAllString(text, with)), nil
}

func base64Decode(args []cty.Value) (cty.Value, error) {
	data, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	if !utf8.Valid(data) {
		return cty.NilVal, errors.New("the decoded bytes are not UTF-8 text")
	}
	return cty.StringVal(string(data)), nil
}

func base64Gzip(args []cty.Value) (cty.Value, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(args[0].AsString()))
	// Terraform's output has the extra block that a flush writes.
	err = errors.Join(err, w.Flush(), w.Close())
	return cty.StringVal(base64.StdEncoding.EncodeToString(packed.Bytes())), err
}

func timeCompare(args []cty.Value) (cty.Value, error) {
	a, errA := time.Parse(time.RFC3339, args[0].AsString())
	b, errB := time.Parse(time.RFC3339, args[1].AsString())
	return cty.NumberIntVal(int64(a.Compare(b))), errors.Join(errA, errB)
}
