package profile

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/st2/st2/internal/sys/fsys"
)

// What one call of a resolver may use.
const (
	callDeadline    = time.Second
	maxMemoryPages  = 64 << 20 >> 16 // 64 MiB.
	maxTableEntries = 1 << 20
	maxAnswerBytes  = 64 << 10
)

const (
	maxAnswers = 1 << 16 // Remembered per module; past it, all are forgotten.
	// maxTimeouts is how often a question is tried before running out of time
	// is blamed on the resolver and not on a busy machine.
	maxTimeouts = 3
)

var errDeadline = fmt.Errorf("the resolver ran for more than %v", callDeadline)

// module is one version of a resolver. With no imports and a fresh instance
// per call it is a pure function, so its answers are remembered.
type module struct {
	file     fsys.Info
	broken   error
	runtime  wazero.Runtime // The interpreter holds only garbage-collected memory.
	compiled wazero.CompiledModule
	answers  map[question]answer
}

type question struct{ uri, dir string }

type answer struct {
	path  string
	err   error
	tries int
}

func (m *module) compile(code []byte) (err error) {
	// The interpreter starts sooner than the compiler, and calls are short.
	// Without reference types there is one table and it cannot grow.
	config := wazero.NewRuntimeConfigInterpreter().
		WithCoreFeatures(api.CoreFeaturesV2.SetEnabled(api.CoreFeatureReferenceTypes, false)).
		WithMemoryLimitPages(maxMemoryPages).
		WithCloseOnContextDone(true).
		WithDebugInfoEnabled(false)
	m.runtime = wazero.NewRuntimeWithConfig(context.Background(), config)
	if m.compiled, err = m.runtime.CompileModule(context.Background(), code); err != nil {
		return err
	}
	if err := checkSections(code); err != nil {
		return err
	}
	const i32, i64 = api.ValueTypeI32, api.ValueTypeI64
	switch {
	case m.compiled.ExportedMemories()["memory"] == nil:
		return errors.New("it must export memory")
	case !m.exports("alloc", i32, i32):
		return errors.New("it must export alloc(i32) i32")
	case !m.exports("resolve", i64, i32, i32, i32, i32):
		return errors.New("it must export resolve(i32, i32, i32, i32) i64")
	}
	return nil
}

func (m *module) exports(name string, result api.ValueType, params ...api.ValueType) bool {
	f := m.compiled.ExportedFunctions()[name]
	return f != nil && slices.Equal(f.ParamTypes(), params) && slices.Equal(f.ResultTypes(), []api.ValueType{result})
}

// checkSections looks in a valid module for what wazero does not show: imports
// of any kind, and the size of the table, which the memory limit leaves out.
func checkSections(code []byte) error {
	const headerBytes, importSection, tableSection = 8, 2, 4
	number := func(b []byte) (uint64, []byte) {
		n, size := binary.Uvarint(b)
		return n, b[max(size, 0):]
	}
	for rest := code[headerBytes:]; len(rest) > 0; {
		id := rest[0]
		size, body := number(rest[1:])
		rest = body[min(size, uint64(len(body))):]
		switch count, entries := number(body); {
		case count > 0 && id == importSection:
			return errors.New("it must have no imports; build it for wasm32-unknown-unknown, not for WASI")
		case count > 0 && id == tableSection:
			// The element type and the kind of limits come before the size.
			if length, _ := number(entries[2:]); length > maxTableEntries {
				return fmt.Errorf("its table has more than %d entries", maxTableEntries)
			}
		}
	}
	return nil
}

func (m *module) ask(ctx context.Context, q question) (string, error) {
	if m.broken != nil {
		return "", m.broken
	}
	a := m.answers[q]
	if a.tries == 0 || errors.Is(a.err, errDeadline) && a.tries < maxTimeouts {
		a.path, a.err = m.call(ctx, q)
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		if a.tries++; len(m.answers) == maxAnswers {
			clear(m.answers)
		}
		m.answers[q] = a
	}
	return a.path, a.err
}

func (m *module) call(ctx context.Context, q question) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callDeadline)
	defer cancel()
	output, err := m.run(ctx, q)
	if errors.Is(err, context.DeadlineExceeded) {
		return "", errDeadline
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // A stack trace follows.
		return "", fmt.Errorf("the resolver failed: %s", cause)
	}
	var result struct {
		Path string `json:"path"`
	}
	if json.Unmarshal(output, &result) != nil || result.Path == "" {
		return "", fmt.Errorf(`the resolver must answer JSON with a "path", not %.200q`, output)
	}
	return result.Path, nil
}

func (m *module) run(ctx context.Context, q question) ([]byte, error) {
	instance, err := m.runtime.InstantiateModule(ctx, m.compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		return nil, err
	}
	defer instance.Close(ctx)
	var args []uint64
	for _, text := range []string{q.uri, q.dir} {
		results, err := instance.ExportedFunction("alloc").Call(ctx, uint64(len(text)))
		if err != nil {
			return nil, err
		}
		if !instance.Memory().WriteString(uint32(results[0]), text) {
			return nil, errors.New("alloc pointed outside its memory")
		}
		args = append(args, results[0], uint64(len(text)))
	}
	results, err := instance.ExportedFunction("resolve").Call(ctx, args...)
	if err != nil {
		return nil, err
	}
	output, ok := instance.Memory().Read(uint32(results[0]>>32), uint32(results[0]))
	if !ok {
		return nil, errors.New("its answer lies outside its memory")
	}
	if len(output) > maxAnswerBytes {
		return nil, fmt.Errorf("its answer is longer than %d bytes", maxAnswerBytes)
	}
	return slices.Clone(output), nil
}
