package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
)

// Severity says whether an issue makes the catalog invalid.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warn"
)

// Code is the stable name of a kind of issue.
type Code string

// The codes of issues that are found while a file is read.
const (
	ParseError             Code = "parse-error"
	UnknownTaskKind        Code = "unknown-task-kind"
	UnexpectedTopLevelNode Code = "unexpected-top-level-node"
	DeclarationShape       Code = "declaration-shape"
	NoIdentity             Code = "no-identity"
	UnknownType            Code = "unknown-type"
	NativeDriverMismatch   Code = "native-driver-mismatch"
	DriverDeliverConflict  Code = "driver-deliver-conflict"
	CatalogConfig          Code = "catalog-config"
	CatalogIncomplete      Code = "catalog-incomplete"
	IDPathMismatch         Code = "id-path-mismatch"
	HostPathMismatch       Code = "host-path-mismatch"
	EmptyDeclaration       Code = "empty-declaration"
	IgnoredField           Code = "ignored-field"
	SyncConflict           Code = "sync-conflict"
)

// The codes of issues that validation finds.
const (
	ProfileModule            Code = "profile-module"
	CandidateError           Code = "candidate-error"
	ArchiveUnexplained       Code = "archive-unexplained"
	NoHost                   Code = "no-host"
	NotRunnable              Code = "not-runnable"
	DupID                    Code = "dup-id"
	DupAddress               Code = "dup-address"
	DupTaskID                Code = "dup-task-id"
	BadPath                  Code = "bad-path"
	BadEnvFile               Code = "bad-env-file"
	RenderError              Code = "render-error"
	SocketPathTooLong        Code = "socket-path-too-long"
	NativeDriverMissing      Code = "native-driver-missing"
	DeliveryReadinessMissing Code = "delivery-readiness-missing"
	LaunchCompileError       Code = "launch-compile-error"
	RootCount                Code = "root-count"
	RetiredRoot              Code = "retired-root"
	SharedFolder             Code = "shared-folder"
	SkippedDeclaration       Code = "skipped-declaration"
	DanglingSupervisor       Code = "dangling-supervisor"
	SupervisorMissing             = Code(spec.SupervisorMissing)
	SupervisorCycle               = Code(spec.SupervisorCycle)
	SupervisorDepth               = Code(spec.SupervisorDepth)
)

// Issue is one thing wrong with a catalog.
type Issue struct {
	Severity Severity
	Code     Code
	// Path is relative to the catalog, and "." for all of it.
	Path  string
	Agent spec.Identity
	// Message starts with the line, if the issue has one.
	Message string
	// Excerpt shows that line, for people.
	Excerpt string
	// HidesTask marks a warning of a slip that may have taken a task out of the declaration.
	HidesTask bool
}

func (i Issue) String() string { return i.Path + ": " + i.Message }

// Detail is String with the excerpt under it.
func (i Issue) Detail() string {
	if i.Excerpt == "" {
		return i.String()
	}
	return i.String() + "\n" + i.Excerpt
}

// MarshalJSON writes the issue as reports show it.
func (i Issue) MarshalJSON() ([]byte, error) {
	out := struct {
		Severity Severity       `json:"severity"`
		Code     Code           `json:"code"`
		Path     string         `json:"path"`
		Agent    *spec.Identity `json:"agent"`
		Message  string         `json:"message"`
	}{Severity: i.Severity, Code: i.Code, Path: i.Path, Message: i.Message}
	if i.Agent != "" {
		out.Agent = &i.Agent
	}
	return json.Marshal(out)
}

// Issues is a list of issues.
type Issues []Issue

// Errors leaves out the warnings.
func (list Issues) Errors() Issues {
	return slices.DeleteFunc(slices.Clone(list), func(i Issue) bool { return i.Severity != Error })
}

// Lines returns each issue as one line, the errors apart from the warnings.
func (list Issues) Lines() (warnings, errs []string) {
	for _, i := range list {
		if i.Severity == Error {
			errs = append(errs, i.String())
		} else {
			warnings = append(warnings, i.String())
		}
	}
	return warnings, errs
}

// Err is nil if there is no error, else a line "path [code]: message" for each.
func (list Issues) Err() error {
	var errs []error
	for _, i := range list {
		if i.Severity == Error {
			errs = append(errs, fmt.Errorf("%s [%s]: %s", i.Path, i.Code, i.Message))
		}
	}
	return errors.Join(errs...)
}

func (list Issues) sorted() Issues {
	slices.SortStableFunc(list, func(a, b Issue) int { return spec.ComparePaths(a.Path, b.Path) })
	return list
}
