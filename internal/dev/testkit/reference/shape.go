package reference

import (
	"cmp"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

const (
	text   = "text"
	orNull = " or null"
)

// shape describes how encoding/json writes a type, in the notation that the page explains.
func shape(t types.Type, within []types.Type) string {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return shape(pointer.Elem(), within) + orNull
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		switch name := named.Obj().Name(); {
		case name == "RawMessage":
			return "any"
		case hasMethod(t, "MarshalJSON"):
			return strings.ToLower(name)
		case hasMethod(t, "MarshalText"):
			return text
		case slices.Contains(within, types.Type(named)):
			return "{the same}"
		}
		within = append(within, named)
	}
	switch t := t.Underlying().(type) {
	case *types.Struct:
		return "{" + strings.Join(keys(t, false, within), ", ") + "}"
	case *types.Slice:
		return "[" + strings.TrimSuffix(shape(t.Elem(), within), orNull) + "]"
	case *types.Map:
		return "{NAME: " + shape(t.Elem(), within) + "}"
	case *types.Basic:
		switch {
		case t.Info()&types.IsBoolean != 0:
			return "bool"
		case t.Info()&types.IsNumeric != 0:
			return "number"
		}
		return text
	case *types.Interface:
		if len(within) > 0 && t.NumMethods() > 0 {
			return implementers(within[len(within)-1].(*types.Named), within)
		}
	}
	return "any"
}

// implementers describes the types of an interface's own package that can stand for it.
func implementers(iface *types.Named, within []types.Type) string {
	var shapes []string
	scope := iface.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		if t, ok := scope.Lookup(name).(*types.TypeName); ok && !types.IsInterface(t.Type()) && types.AssignableTo(t.Type(), iface) {
			shapes = append(shapes, shape(t.Type(), within))
		}
	}
	return strings.Join(shapes, " or ")
}

func hasMethod(t types.Type, name string) bool {
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, ok := method.(*types.Func)
	return ok
}

func keys(s *types.Struct, optional bool, within []types.Type) (list []string) {
	for i := range s.NumFields() {
		field := s.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ",")
		inner := field.Type().Underlying()
		pointer, nilable := inner.(*types.Pointer)
		if nilable {
			inner = pointer.Elem().Underlying()
		}
		if embedded, ok := inner.(*types.Struct); ok && field.Embedded() && name == "" {
			list = append(list, keys(embedded, optional || nilable, within)...)
			continue
		}
		if name == "-" || !field.Exported() {
			continue
		}
		key, value := cmp.Or(name, field.Name()), shape(field.Type(), within)
		if strings.Contains(options, "omit") {
			key, value = key+"?", strings.TrimSuffix(value, orNull)
		} else if optional {
			key += "?"
		}
		if value != text {
			key += ": " + value
		}
		list = append(list, key)
	}
	return list
}
