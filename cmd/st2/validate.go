package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/version"
)

type validateCmd struct {
	hostFlag
	Path      string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	Strict    bool   `help:"Fail on warnings too."`
	JSON      bool   `help:"Print the report as JSON."`
	Candidate string `help:"Check the catalog as if this declaration were published." placeholder:"FILE"`
}

func (validateCmd) Help() string { return "Example: st2 validate --strict" }

type validateReport struct {
	Schema            string         `json:"schema"`
	PolicyProfile     string         `json:"policyProfile"`
	AgentSpecRevision string         `json:"agentSpecRevision"`
	Agents            int            `json:"agents"`
	Errors            int            `json:"errors"`
	Warnings          int            `json:"warnings"`
	Issues            catalog.Issues `json:"issues"`
}

func (c *validateCmd) Run(g *globals) error {
	root, err := g.catalog(c.Path)
	if err != nil {
		return err
	}
	report, err := c.validate(root)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		err = report.print()
	}
	if err == nil && (report.Errors > 0 || c.Strict && report.Warnings > 0) {
		return exitCode(exitFailure)
	}
	return err
}

func (c *validateCmd) validate(root string) (validateReport, error) {
	files := fsys.OS{}
	_, unlock, err := catalog.LockShared(context.Background(), files, root)
	if err != nil {
		return validateReport{}, err
	}
	defer unlock()
	s, err := catalog.Load(files, root, c.host())
	if err != nil {
		return validateReport{}, err
	}
	issues := catalog.Issues{}
	if c.Candidate != "" {
		s, issues = authorAt(root, c.host()).Preview(s, c.Candidate)
	} else {
		issues = append(issues, s.Validate(files, catalog.ProcessContext(root, s.Settings), catalog.Ordinary)...)
	}
	errors := len(issues.Errors())
	return validateReport{
		Schema: catalog.ValidateSchema, PolicyProfile: catalog.PolicyProfile, AgentSpecRevision: version.Current().AgentSpecRevision(),
		Agents: s.Fleet.Len(), Errors: errors, Warnings: len(issues) - errors, Issues: issues,
	}, nil
}

func (r validateReport) print() error {
	out := bufio.NewWriter(os.Stdout)
	printIssues(out, r.Issues)
	fmt.Fprintf(out, "─ %s, %s across %s\n", counted(r.Errors, "error"), counted(r.Warnings, "warning"), counted(r.Agents, "agent"))
	return out.Flush()
}

func printIssues(out *bufio.Writer, issues catalog.Issues) {
	for _, issue := range issues {
		label := "WARN "
		if issue.Severity == catalog.Error {
			label = "ERROR"
		}
		fmt.Fprintf(out, "%s  %s\n", label, issue.Detail())
	}
}

// counted writes "1 task" or "2 tasks".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
