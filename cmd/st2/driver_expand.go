package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// expand prints, as KDL, the launch that a driver gives each agent in a file.
func expand(root, name string, host spec.Host) error {
	files := fsys.OS{}
	path, err := filepath.Abs(name)
	if err == nil {
		path, err = files.Resolve(path) // The root is resolved too, and the way from it can name the agent.
	}
	var data []byte
	if err == nil {
		data, err = files.ReadFile(path, kdl.MaxBytes)
	}
	if err != nil {
		return fmt.Errorf("cannot read the declaration: %w", err)
	}
	file := catalog.Decode(root, path, data, host)
	if err := file.Issues.Err(); err != nil {
		return fmt.Errorf("cannot load %s:\n%w", name, err)
	}
	settings, err := catalog.LoadSettings(files, root)
	if err != nil {
		return err
	}
	context := catalog.ProcessContext(root, settings)
	context.Companion = "" // What is printed may be kept, and run where there is none.
	var out strings.Builder
	for _, a := range file.Agents {
		if task := a.Task(spec.MainTask); task != nil && (a.Harness != nil || a.Deliver != "") {
			launch, err := spec.Lower(a, task, context)
			if err != nil {
				return fmt.Errorf("cannot expand %s: %w", a.BusIdentity(), err)
			}
			out.WriteString(expansion(a, launch.Argv))
		}
	}
	if out.Len() == 0 {
		return fmt.Errorf("cannot expand %s: no agent in it has a harness block or deliver", name)
	}
	_, err = fmt.Print(out.String())
	return err
}

func expansion(a *spec.Agent, argv []string) string {
	text := "agent " + kdl.Quote(string(a.Identity)) + " {\n  argv"
	for _, word := range argv {
		text += " " + kdl.Quote(spec.Literal(word))
	}
	return text + "\n}\n"
}
