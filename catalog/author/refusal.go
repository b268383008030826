package author

import (
	"errors"
	"fmt"
)

// Code classifies a refusal for scripts.
type Code string

// The codes of field edits and publications.
const (
	LockFailed           Code = "catalog-lock-failed"
	CatalogMalformed     Code = "catalog-malformed"
	TargetNotFound       Code = "target-not-found"
	TargetAmbiguous      Code = "target-ambiguous"
	TargetChanged        Code = "target-changed"
	SourceChanged        Code = "source-changed"
	MalformedDeclaration Code = "malformed-declaration"
	UnsupportedFormat    Code = "unsupported-declaration-format"
	UnsafePath           Code = "unsafe-declaration-path"
	UnsafeSourceShape    Code = "unsafe-source-shape"
	UnsafeSourceEdit     Code = "unsafe-source-edit"
	ReadFailed           Code = "declaration-read-failed"
	WriteFailed          Code = "declaration-write-failed"
	NotAdmissible        Code = "candidate-not-admissible"

	MalformedPresentation Code = "malformed-presentation-field"
	DuplicatePresentation Code = "duplicate-presentation-field"
	DuplicateLifecycle    Code = "duplicate-lifecycle-field"

	NotAuthorized             Code = "not-authorized"
	PresentationNotAuthorized Code = "presentation-not-authorized"
	AddressNotAuthorized      Code = "address-not-authorized"
	DesiredStateNotAuthorized Code = "desired-state-not-authorized"
	ResourceNotAuthorized     Code = "resource-not-authorized"

	InvalidPresentation Code = "invalid-presentation"
	InvalidAddress      Code = "invalid-address"
	InvalidDesiredState Code = "invalid-desired-state"
	InvalidResource     Code = "invalid-resource"
	AddressConflict     Code = "address-conflict"
	ResourceNotFound    Code = "resource-not-found"
	ResourceExists      Code = "resource-already-exists"

	NixManaged        Code = "nix-managed-declaration"
	InvalidManagedBy  Code = "invalid-managed-by"
	ManagedByUnmarked Code = "managed-by-unmarked"
	ManagedByMismatch Code = "managed-by-mismatch"

	IDMissing   Code = "agent-id-missing"
	IDChanged   Code = "agent-id-changed"
	DuplicateID Code = "dup-id"
)

// The codes of archiving and migration.
const (
	UnknownIdentity      Code = "unknown-identity"
	AmbiguousIdentity    Code = "ambiguous-identity"
	NonCanonical         Code = "non-canonical-declaration"
	NotRetired           Code = "not-retired"
	RecordPresent        Code = "runtime-record-present"
	SupervisorReferenced Code = "supervisor-referenced"
	SupervisorUnresolved Code = "legacy-supervisor-unresolved"
)

// Refusal is an error with a code.
type Refusal struct {
	Code Code
	err  error
}

func (r *Refusal) Error() string { return r.err.Error() }
func (r *Refusal) Unwrap() error { return r.err }

func refuse(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Errorf(format, args...)}
}

// classify gives err a code unless it has one.
func classify(code Code, err error) error {
	if _, coded := errors.AsType[*Refusal](err); coded || err == nil {
		return err
	}
	return &Refusal{code, err}
}

// CodeOf returns the code of a refusal, or "" for any other error.
func CodeOf(err error) Code {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Code
	}
	return ""
}

// headed puts what was refused, and its code, in front of a refusal.
func headed(what string, err error) error {
	if CodeOf(err) == "" {
		return err
	}
	return fmt.Errorf("%s refused [%s]: %w", what, CodeOf(err), err)
}
