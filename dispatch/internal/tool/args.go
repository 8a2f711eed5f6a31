package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentd/internal/text"
)

// Models bring the habits of other agents' tools: "path" for file_path, "-i" for
// ignore_case, an "append" that we lack. Package json would pass over such an
// argument, and the call would do something that the model did not ask for. So
// each tool's arguments are a struct, a field's "also" tag lists the other names
// that mean the same, and any name that is left over refuses the call.

// typed makes a parser of a function that takes decoded arguments. They become
// the call's Input as the function leaves them, unless it sets another.
func typed[A any](check func(s *Session, args *A, c *Call) error) parser {
	fields := sync.OnceValue(func() fieldsByName { return fieldsOf(new(A)) })
	return func(ctx context.Context, raw json.RawMessage, c *Call) error {
		var args A
		if err := fields().decode(raw, &args); err != nil {
			return err
		}
		c.Input = nil
		if err := check(session(ctx), &args, c); err != nil {
			return err
		}
		if c.Input == nil {
			c.Input = json.RawMessage(JSON(args))
		}
		return nil
	}
}

// decode fills the struct that args points to from a JSON object.
func (known fieldsByName) decode(raw []byte, args any) error {
	in := json.NewDecoder(bytes.NewReader(raw))
	if opening, _ := in.Token(); opening != json.Delim('{') {
		return errors.New("the arguments must be a JSON object")
	}
	fields := reflect.ValueOf(args).Elem()
	given := map[string]json.RawMessage{}
	var unknown []string
	for in.More() {
		key, err := in.Token()
		var value json.RawMessage
		if err := cmp.Or(err, in.Decode(&value)); err != nil {
			return fmt.Errorf("bad arguments: %w", err)
		}
		if string(value) == "null" { // how some models leave an argument out
			continue
		}
		spelled := key.(string)
		field, ok := known[text.Fold(spelled)]
		if !ok {
			unknown = append(unknown, strconv.Quote(text.Line(spelled, 40)))
			continue
		}
		name := argumentName(field)
		if earlier, twice := given[name]; twice && !bytes.Equal(earlier, value) {
			return fmt.Errorf("argument %q is given twice, the second time as %q; give it once", name, spelled)
		}
		given[name] = value
		err = json.Unmarshal(value, fields.FieldByIndex(field.Index).Addr().Interface())
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("argument %q must not be a JSON %s", spelled, wrong.Value)
		} else if err != nil {
			return fmt.Errorf("argument %q: %w", spelled, err)
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("there is no argument %s, so nothing was done; the arguments are %s",
			strings.Join(unknown, " or "), strings.Join(argumentNames(fields.Type()), ", "))
	}
	return nil
}

// fieldsByName finds an argument by any of its names. They are folded, so that the
// styles file_path, filePath and --file-path are one.
type fieldsByName map[string]reflect.StructField

// fieldsOf takes a pointer to a struct.
func fieldsOf(args any) fieldsByName {
	known := fieldsByName{}
	for _, field := range slices.Backward(reflect.VisibleFields(reflect.TypeOf(args).Elem())) { // so that the first wins
		for name := range strings.FieldsSeq(argumentName(field) + " " + field.Tag.Get("also")) {
			known[text.Fold(name)] = field
		}
	}
	return known
}

func argumentName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func argumentNames(args reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(args) {
		if name := argumentName(field); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// purpose is the few words that many models add to say what a call is for. It
// asks for nothing, and is passed on to hooks.
type purpose struct {
	Description string `json:"description,omitempty" also:"explanation"`
}

// Gist is a call's arguments in one order and without its purpose, which a model
// varies while it repeats itself.
func Gist(args string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(args), &fields) != nil {
		return args
	}
	for name := range fieldsOf(new(purpose)) {
		delete(fields, name)
	}
	return JSON(fields)
}

// JSON encodes v for a model or a hook, leaving <, > and & as they are.
func JSON(v any) string {
	data, err := text.JSON(v)
	if err != nil {
		panic(err) // callers pass plain structs
	}
	return string(data)
}

func missing(name string) error { return fmt.Errorf("argument %q is required", name) }

// number is a count or a place, which small models may also send as "10" or 10.0.
type number int

func (n *number) UnmarshalJSON(data []byte) error {
	word := string(bytes.Trim(data, `" `))
	if word == "null" || word == "" {
		return nil
	}
	f, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(f) {
		return fmt.Errorf("%s is not a number", data)
	}
	if f < 0 {
		return fmt.Errorf("%s is below zero", data)
	}
	*n = number(math.Ceil(min(f, math.MaxInt32)))
	return nil
}

// flag is a boolean that may also come as a string.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	word := string(bytes.Trim(data, `" `))
	if word == "null" || word == "" {
		return nil
	}
	b, err := strconv.ParseBool(word)
	if err != nil {
		return fmt.Errorf("%s is neither true nor false", data)
	}
	*f = flag(b)
	return nil
}

// globs is one glob, or several with commas between them. It may also come as a list.
type globs string

func (g *globs) UnmarshalJSON(data []byte) error {
	var list text.List
	err := json.Unmarshal(data, &list)
	*g = globs(strings.Join(list, ","))
	return err
}
