package tffunc

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

var errNull = errors.New("an element is null")

func isSequence(v cty.Value) bool { return v.Type().IsListType() || v.Type().IsTupleType() }

func equalTo(want cty.Value) func(cty.Value) bool {
	return func(v cty.Value) bool { return v.Equals(want).True() }
}

func allTrue(args []cty.Value) (cty.Value, error) {
	notTrue := func(v cty.Value) bool { return v.IsNull() || v.False() }
	return cty.BoolVal(!slices.ContainsFunc(args[0].AsValueSlice(), notTrue)), nil
}

func anyTrue(args []cty.Value) (cty.Value, error) {
	return cty.BoolVal(slices.ContainsFunc(args[0].AsValueSlice(), equalTo(cty.True))), nil
}

// coalesce skips empty strings as well as nulls, unlike go-cty's.
func coalesce(args []cty.Value) (cty.Value, error) {
	for _, v := range args {
		if v.IsNull() || v.RawEquals(cty.StringVal("")) {
			continue
		}
		common, _ := convert.UnifyUnsafe(cty.TupleVal(args).Type().TupleElementTypes())
		if common == cty.NilType {
			return cty.NilVal, errors.New("all arguments must have the same type")
		}
		return convert.Convert(v, common)
	}
	return cty.NilVal, errors.New("every argument is null or empty")
}

func index(args []cty.Value) (cty.Value, error) {
	if !isSequence(args[0]) {
		return cty.NilVal, errors.New("the first argument must be a list")
	}
	i := slices.IndexFunc(args[0].AsValueSlice(), equalTo(args[1]))
	if i < 0 {
		return cty.NilVal, errors.New("the value is not in the list")
	}
	return cty.NumberIntVal(int64(i)), nil
}

func length(args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case v.Type() == cty.String:
		return stdlib.Strlen(v)
	case v.CanIterateElements():
		return cty.NumberIntVal(int64(v.LengthInt())), nil
	default:
		return cty.NilVal, errors.New("the argument must be a string, a list or a map")
	}
}

// lookup lets the default be null or left out, unlike go-cty's.
func lookup(args []cty.Value) (cty.Value, error) {
	table, key := args[0].Type(), args[1].AsString()
	if len(args) > 3 || !table.IsMapType() && !table.IsObjectType() {
		return cty.NilVal, errors.New("it takes a map, a key and a default")
	}
	value, found := args[0].AsValueMap()[key]
	switch {
	case found:
		return value, nil
	case len(args) == 2:
		return cty.NilVal, fmt.Errorf("the map has no key %q", key)
	case table.IsMapType():
		return convert.Convert(args[2], table.ElementType())
	default:
		return args[2], nil
	}
}

func matchKeys(args []cty.Value) (cty.Value, error) {
	values := args[0].AsValueSlice()
	if len(values) != args[1].LengthInt() {
		return cty.NilVal, errors.New("there must be as many keys as values")
	}
	// Keys and the search set are compared as one type.
	both, err := convert.Convert(cty.TupleVal(args[1:]), cty.List(anything))
	if err != nil {
		return cty.NilVal, err
	}
	lists := both.AsValueSlice()
	var matched []cty.Value
	for i, key := range lists[0].AsValueSlice() {
		if slices.ContainsFunc(lists[1].AsValueSlice(), equalTo(key)) {
			matched = append(matched, values[i])
		}
	}
	return listOf(args[0].Type().ElementType(), matched), nil
}

func one(args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case !isSequence(v) && !v.Type().IsSetType() || v.LengthInt() > 1:
		return cty.NilVal, errors.New("the argument must be a list or a set of at most one element")
	case v.LengthInt() == 0:
		return cty.NullVal(anything), nil
	default:
		return v.AsValueSlice()[0], nil
	}
}

func sum(args []cty.Value) (cty.Value, error) {
	if args[0].LengthInt() == 0 {
		return cty.NilVal, errors.New("the list is empty")
	}
	total := cty.Zero
	for _, v := range args[0].AsValueSlice() {
		if v.IsNull() {
			return cty.NilVal, errNull
		}
		total = total.Add(v)
	}
	return total, nil
}

func transpose(args []cty.Value) (cty.Value, error) {
	keysOf := map[string][]cty.Value{}
	for key, list := range args[0].Elements() {
		if list.IsNull() || slices.ContainsFunc(list.AsValueSlice(), cty.Value.IsNull) {
			return cty.NilVal, errNull
		}
		for _, v := range list.AsValueSlice() {
			keysOf[v.AsString()] = append(keysOf[v.AsString()], key)
		}
	}
	if len(keysOf) == 0 {
		return cty.MapValEmpty(cty.List(cty.String)), nil
	}
	lists := map[string]cty.Value{}
	for v, keys := range keysOf {
		lists[v] = cty.ListVal(keys)
	}
	return cty.MapVal(lists), nil
}

func listOf(element cty.Type, values []cty.Value) cty.Value {
	if len(values) == 0 {
		return cty.ListValEmpty(element)
	}
	return cty.ListVal(values)
}
