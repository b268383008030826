package catalog

import (
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// renderOps reads one operation, or one for each pattern of git-exclude. A
// faulty one is kept, so that it fails its agent's plan and not the whole file.
func (d *decoder) renderOps(n *kdl.Node) []spec.RenderOp {
	op := spec.RenderOp{Kind: spec.RenderKind(n.Name), Line: d.line(n.Span.Start)}
	operands, err := renderOperands(n, &op)
	switch {
	case err != nil:
		op.Invalid = err.Error()
	case op.Kind == spec.RenderGitExclude:
		ops := make([]spec.RenderOp, len(operands))
		for i, pattern := range operands {
			ops[i], ops[i].Content = op, pattern
		}
		return ops
	case op.Kind == spec.RenderCopy:
		op.Source, op.Dest = operands[0], operands[1]
	default:
		op.Dest, op.Content = operands[0], operands[1]
	}
	return []spec.RenderOp{op}
}

func renderUsage(kind spec.RenderKind) string {
	switch kind {
	case spec.RenderCopy:
		return `copy "SOURCE" "DEST"`
	case spec.RenderFile:
		return `file "DEST" "TEXT"`
	case spec.RenderJSONUpsert:
		return `json-upsert "DEST" "JSON"`
	case spec.RenderEnsureLine:
		return `ensure-line "DEST" "LINE"`
	case spec.RenderGitExclude:
		return `git-exclude "PATTERN"…`
	}
	return ""
}

// renderOperands returns the operation's strings and applies its properties.
func renderOperands(n *kdl.Node, op *spec.RenderOp) ([]string, error) {
	usage := renderUsage(op.Kind)
	if usage == "" {
		return nil, fmt.Errorf("unknown render operation %q: use copy, file, json-upsert, ensure-line or git-exclude", n.Name)
	}
	var operands, props []string
	wellFormed := true
	for _, e := range n.Entries {
		switch {
		case !e.Prop:
			operands, wellFormed = append(operands, e.Text), wellFormed && e.Kind == kdl.String
			continue
		case slices.Contains(props, e.Name):
			return nil, fmt.Errorf("%s has duplicate property `%s`: keep one", n.Name, e.Name)
		case e.Name == "executable" && op.Kind != spec.RenderGitExclude:
			if op.Executable = e.True(); e.Kind != kdl.Bool {
				return nil, fmt.Errorf("%s `executable` takes #true or #false", n.Name)
			}
		case e.Name == "arrays" && op.Kind == spec.RenderJSONUpsert:
			if op.UnionArrays = e.Text == "union"; !op.UnionArrays && e.Text != "replace" {
				return nil, fmt.Errorf("%s `arrays` takes \"replace\" or \"union\"", n.Name)
			}
		default:
			return nil, fmt.Errorf("%s has unsupported property `%s`: remove it", n.Name, e.Name)
		}
		props = append(props, e.Name)
	}
	takesContent := len(operands) == 1 && (op.Kind == spec.RenderFile || op.Kind == spec.RenderJSONUpsert)
	for i := range n.Children {
		v, _ := sole(&n.Children[i])
		operands = append(operands, v.Text)
		wellFormed = wellFormed && takesContent && n.Children[i].Name == "content" && v.Kind == kdl.String
	}
	if !wellFormed || len(operands) == 0 || op.Kind != spec.RenderGitExclude && len(operands) != 2 {
		return nil, fmt.Errorf("cannot read this %s: write %s", n.Name, usage)
	}
	return operands, nil
}
