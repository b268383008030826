package top

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestAnActionKeepsOnlyTheEndOfItsOutput(t *testing.T) {
	said := new(model).do(func(_ context.Context, out io.Writer) error {
		fmt.Fprint(out, strings.Repeat("y\n", 1<<20))
		return errors.New("it failed")
	})().(acted).said
	if len(said) > 2*noticeBytes || !strings.Contains(said, "bytes dropped") || !strings.HasSuffix(said, "y y Error: it failed") {
		t.Errorf("kept %d bytes, ending in %q", len(said), said[max(0, len(said)-40):])
	}
}
