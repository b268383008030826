package reference

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// program is the source of a command line, in which the JSON of each command is looked up.
type program struct {
	*packages.Package
	bodies map[*types.Func]*ast.FuncDecl
}

func loadProgram() (*program, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, ".")
	if err != nil {
		return nil, err
	}
	if errs := loaded[0].Errors; len(errs) > 0 {
		return nil, errors.New(errs[0].Error())
	}
	p := &program{loaded[0], map[*types.Func]*ast.FuncDecl{}}
	for _, file := range p.Syntax {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				p.bodies[p.TypesInfo.Defs[f.Name].(*types.Func)] = f
			}
		}
	}
	return p, nil
}

// results lists the shapes that a command's Run can print as JSON.
func (p *program) results(command string) (shapes []string) {
	declared := p.Types.Scope().Lookup(command)
	if declared == nil {
		return nil
	}
	run, _, _ := types.LookupFieldOrMethod(declared.Type(), true, p.Types, "Run")
	p.walk(run, map[types.Object]bool{}, func(name *ast.Ident, callee *types.Func) {
		args := p.TypesInfo.Instances[name].TypeArgs
		if args.Len() == 0 || !p.encodes(callee) {
			return
		}
		result := args.At(0)
		if _, passedOn := result.(*types.TypeParam); passedOn {
			return
		}
		if _, list := callee.Signature().Params().At(0).Type().(*types.Slice); list {
			result = types.NewSlice(result)
		}
		if s := strings.TrimSuffix(shape(result, nil), orNull); !slices.Contains(shapes, s) {
			shapes = append(shapes, s)
		}
	})
	return shapes
}

// encodes reports whether a function leads to a JSON encoder.
func (p *program) encodes(f *types.Func) (found bool) {
	p.walk(f, map[types.Object]bool{}, func(_ *ast.Ident, callee *types.Func) {
		found = found || callee.FullName() == "encoding/json.NewEncoder"
	})
	return found
}

// walk visits each function that from names, and so on within the program.
func (p *program) walk(from types.Object, seen map[types.Object]bool, visit func(*ast.Ident, *types.Func)) {
	f, _ := from.(*types.Func)
	if f == nil || seen[f.Origin()] || p.bodies[f.Origin()] == nil {
		return
	}
	seen[f.Origin()] = true
	for node := range ast.Preorder(p.bodies[f.Origin()].Body) {
		if name, ok := node.(*ast.Ident); ok {
			if callee, ok := p.TypesInfo.Uses[name].(*types.Func); ok {
				visit(name, callee)
				p.walk(callee, seen, visit)
			}
		}
	}
}
