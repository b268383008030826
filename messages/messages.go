// Package messages is the actors' vocabulary: what they are told and the
// effects they ask for. Everything here is plain data, so a run can be
// printed and replayed.
package messages

import "time"

// Message is something an actor is told.
type Message interface{ message() }

// Effect is something an actor asks for. Its outcome returns as a Message.
type Effect interface{ effect() }

// Instant is elapsed time since the process started. Unlike the wall clock it
// never steps, so every delay and budget is measured on it.
type Instant time.Duration

// Add returns the instant d later.
func (t Instant) Add(d time.Duration) Instant { return t + Instant(d) }

// Sub returns the time from earlier to t.
func (t Instant) Sub(earlier Instant) time.Duration { return time.Duration(t - earlier) }

func (t Instant) String() string { return time.Duration(t).String() }
