package fact

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// The supervisor's own steps.
type (
	// Heard is a message on its way into an actor.
	Heard struct {
		To      messages.ActorID
		Message messages.Message
	}
	// Asked is an effect on its way out.
	Asked struct {
		From   messages.ActorID
		Effect messages.Effect
	}
	// Performed is the instant at which the machine starts on an effect.
	Performed Asked
	// Answered is the end of that work.
	Answered Asked
	// Wrote is a change that the supervisor has made to the disk.
	Wrote struct{ Op, Path string }
)

func (f Heard) String() string     { return fmt.Sprintf("%s hears %s", f.To, describe(f.Message)) }
func (f Asked) String() string     { return fmt.Sprintf("%s asks %s", f.From, describe(f.Effect)) }
func (f Performed) String() string { return fmt.Sprintf("doing %s for %s", NameOf(f.Effect), f.From) }
func (f Answered) String() string  { return fmt.Sprintf("done %s for %s", NameOf(f.Effect), f.From) }
func (f Wrote) String() string     { return f.Op + " " + f.Path }

// NameOf returns the name of a message's or an effect's type.
func NameOf[T any](v T) string { return reflect.TypeOf(v).Name() }

func describe[T any](v T) string { return NameOf(v) + show(reflect.ValueOf(v)) }

// show prints plain data without its zero fields, and without addresses.
func show(v reflect.Value) string {
	switch value := v.Interface().(type) {
	case *spec.Agent:
		return string(value.ID)
	case *spec.Fleet:
		return fmt.Sprint(value.Len(), " agents")
	case messages.Target:
		return string(value.ID)
	case messages.Generation:
		return fmt.Sprint(value.Task, "/", value.PID)
	case messages.Episode:
		return fmt.Sprint(value.ID, "/", value.Kind)
	case messages.Fault:
		return value.Summary
	case messages.Report:
		return fmt.Sprint(len(value.Outcomes), " outcomes")
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return show(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, show(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && !v.Field(i).IsZero() {
				parts = append(parts, field.Name+":"+show(v.Field(i)))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(v.Interface())
}
