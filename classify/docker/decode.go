package docker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// idleFields are what clients leave in a body although no current daemon needs it. They are dropped.
var idleFields = []string{
	"name", "platform", "authconfig", "_query", "abortsignal", "id", "containerid", "execid", "hijack", "stdin",
	"stream", "checkduplicate", "detach",
}

// decode reads a JSON object. Names match in any letter case, as they do for the daemon.
// A name that is given twice is an error, and so is an unknown field that has a value.
func decode(text []byte, into any) error {
	if len(bytes.TrimSpace(text)) == 0 || bytes.Equal(bytes.TrimSpace(text), []byte("null")) {
		text = []byte("{}")
	}
	if err := json.Unmarshal(text, into); err != nil {
		return err
	}
	return checkNames(text, reflect.TypeOf(into))
}

// checkNames takes JSON that has been unmarshalled into a t.
func checkNames(text json.RawMessage, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	open, _ := decoder.Token()
	if _, nested := open.(json.Delim); !nested {
		return nil
	}
	seen := map[string]bool{}
	for decoder.More() {
		var name string
		if open == json.Delim('{') {
			key, _ := decoder.Token()
			name, _ = key.(string)
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		var inner reflect.Type
		switch t.Kind() {
		case reflect.Struct:
			field, known := fieldNamed(t, name)
			if !known &&
				(unsetText(strings.Trim(string(value), `"`)) || slices.Contains(idleFields, strings.ToLower(name))) {
				continue
			} else if !known {
				return fmt.Errorf("the field %q is not known", name)
			}
			name, inner = field.Name, field.Type
		case reflect.Map, reflect.Slice, reflect.Array:
			inner = t.Elem()
		default:
			return errors.New("a list or an object stands where a plain value belongs")
		}
		if seen[name] {
			return fmt.Errorf("the field %q is given twice", name)
		}
		seen[name] = open == json.Delim('{')
		if err := checkNames(value, inner); err != nil {
			return err
		}
	}
	return nil
}

func fieldNamed(t reflect.Type, name string) (reflect.StructField, bool) {
	for _, field := range reflect.VisibleFields(t) {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.Anonymous && (strings.EqualFold(tag, name) || tag == "" && strings.EqualFold(field.Name, name)) {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// unlisted returns the first field of a struct that has a value and is not among the allowed.
// A field that a later version of the types adds is thereby refused.
func unlisted[T any](value *T, allowed string) string {
	if value == nil {
		return ""
	}
	v, names := reflect.ValueOf(value).Elem(), strings.Fields(allowed)
	for _, field := range reflect.VisibleFields(v.Type()) {
		if !field.Anonymous && !slices.Contains(names, field.Name) && !unset(v.FieldByIndex(field.Index)) {
			return field.Name
		}
	}
	return ""
}

func unset(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map:
		return v.Len() == 0
	case reflect.Pointer:
		return v.IsNil() || v.Elem().IsZero()
	}
	return v.IsZero()
}
