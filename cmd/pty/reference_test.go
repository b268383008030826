package main

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit/reference"
)

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	reference.Check(t, newParser(&globals{}, commands()).Model, "pty events")
}
