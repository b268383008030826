// Package codextest has a small schema that st2 admits, for tests that run
// without Codex.
package codextest

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"testing/fstest"
)

// Definitions is JSON with two short forms: "@Name" is a reference, and
// "method @Name" the arm that ties a method to its parameters.
//
//go:embed definitions.json
var Definitions string

// Schema lays definitions out as `codex app-server generate-json-schema` would.
func Schema(definitions string) fstest.MapFS {
	definitions = regexp.MustCompile(`"([a-z/]+) (@\w+)"`).
		ReplaceAllString(definitions, `{"properties": {"method": {"enum": ["$1"]}, "params": "$2"}}`)
	definitions = regexp.MustCompile(`"@(\w+)"`).ReplaceAllString(definitions, `{"$$ref": "#/definitions/$1"}`)
	files := fstest.MapFS{}
	for _, name := range []string{
		"ClientRequest", "ClientNotification", "ServerNotification",
		"v2/ConfigReadResponse", "v2/HooksListResponse", "v2/ThreadReadResponse", "v2/ThreadItemsListResponse", "v2/ThreadTurnsListResponse",
	} {
		files[name+".json"] = &fstest.MapFile{
			Data: fmt.Appendf(nil, `{"$ref": "#/definitions/%s", "definitions": %s}`, path.Base(name), definitions),
		}
	}
	return files
}
