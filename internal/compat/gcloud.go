// Package compat reads what people wrote for other tools into a spec.
package compat

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/suggest"
)

// gcloudFlag is one of gcloud's flags. A switch takes no value, has a --no- form, and is set to true or false.
type gcloudFlag struct {
	isSwitch bool
	set      func(value string) error
}

type gcloudFlags map[string]gcloudFlag

// parse applies text, which is part of a gcloud command line as a shell would read it.
func (flags gcloudFlags) parse(text string) error {
	words, err := shellWords(text)
	if err != nil {
		return err
	}
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if !strings.HasPrefix(word, "--") {
			return fmt.Errorf("%q is not a flag, or the value of one", word)
		}
		name, value, hasValue := strings.Cut(word[2:], "=")
		positive, negated := strings.CutPrefix(name, "no-")
		flag, known := flags[positive]
		switch {
		case !known || negated && !flag.isSwitch:
			return fmt.Errorf("slipway does not know the gcloud flag --%s%s\nA cluster file can set any field of GKE's API under the key raw",
				name, suggest.Hint(name, slices.Sorted(maps.Keys(flags))))
		case flag.isSwitch && hasValue:
			return fmt.Errorf("--%s takes no value; to turn it off, write --no-%s", name, positive)
		case flag.isSwitch:
			value = strconv.FormatBool(!negated)
		case !hasValue && (len(words) == 0 || strings.HasPrefix(words[0], "--")):
			return fmt.Errorf("--%s needs a value", name)
		case !hasValue:
			value, words = words[0], words[1:]
		}
		if err := flag.set(value); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
	}
	return nil
}

// shellWords splits at spaces, and honours quotes and backslashes. Nothing is expanded.
func shellWords(text string) ([]string, error) {
	var words []string
	var word []rune
	var quote rune
	escaped := false
	for _, r := range strings.ReplaceAll(text, "\\\n", " ") + " " {
		switch {
		case escaped:
			word, escaped = append(word, r), false
		case r == '\\' && quote != '\'':
			escaped = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, word = r, append([]rune{}, word...)
		case quote != 0 || !unicode.IsSpace(r):
			word = append(word, r)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if word != nil {
		return nil, errors.New("a quote is never closed, or the text ends in a backslash")
	}
	return words, nil
}

// rawFlags makes flags that write to the raw fields of one resource.
type rawFlags struct{ raw *spec.Raw }

func (r rawFlags) put(field string, value any) {
	*r.raw = apijson.Merge(*r.raw, apijson.At(field, value))
}

// as is a flag whose value becomes one field.
func (r rawFlags) as(field string, convert func(string) (any, error)) gcloudFlag {
	return gcloudFlag{set: func(text string) error {
		value, err := convert(text)
		if err == nil {
			r.put(field, value)
		}
		return err
	}}
}

// text leaves it to the check of the raw fields to make a number of a value that should be one.
func (r rawFlags) text(field string) gcloudFlag {
	return r.as(field, func(text string) (any, error) { return text, nil })
}

func (r rawFlags) toggle(field string) gcloudFlag {
	return onOff(func(on bool) { r.put(field, on) })
}

// oneOf is a flag whose words stand for the API's.
func (r rawFlags) oneOf(field string, words map[string]string) gcloudFlag {
	return r.as(field, func(text string) (any, error) { return choose(text, words) })
}

// dict is a flag such as count=2,name=x, whose keys stand for fields under one.
func (r rawFlags) dict(field string, keys map[string]string) gcloudFlag {
	return r.as(field, func(text string) (any, error) { return dictFields(text, keys) })
}

func onOff(set func(bool)) gcloudFlag {
	return gcloudFlag{isSwitch: true, set: func(text string) error { set(text == "true"); return nil }}
}

func into(value *string) gcloudFlag {
	return gcloudFlag{set: func(text string) error { *value = text; return nil }}
}

func choose[T any](word string, meanings map[string]T) (T, error) {
	for known, meaning := range meanings {
		if strings.EqualFold(word, known) {
			return meaning, nil
		}
	}
	var none T
	return none, fmt.Errorf("%q is not one of %s", word, strings.Join(slices.Sorted(maps.Keys(meanings)), ", "))
}

func commaList(text string) []string {
	return append([]string{}, strings.FieldsFunc(text, func(r rune) bool { return r == ',' })...)
}

func keyValues(text string) (map[string]string, error) {
	pairs := map[string]string{}
	for i, item := range commaList(text) {
		key, value, ok := strings.Cut(item, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("item %d is not KEY=VALUE", i+1)
		}
		pairs[key] = value
	}
	return pairs, nil
}

func anyKeyValues(text string) (any, error) { return keyValues(text) }

func dictFields(text string, keys map[string]string) (apijson.Tree, error) {
	pairs, err := keyValues(text)
	fields := apijson.Tree{}
	for key, value := range pairs {
		field, err := choose(key, keys)
		if err != nil {
			return nil, err
		}
		fields = apijson.Merge(fields, apijson.At(field, value))
	}
	return fields, err
}
