package companion

import (
	"reflect"

	"github.com/alecthomas/kong"
)

// ExactStrings keeps bytes that are not UTF-8, which kong would replace unseen.
func ExactStrings() kong.Option {
	return kong.KindMapper(reflect.String, kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("string")
		target.SetString(token.String())
		return err
	}))
}
