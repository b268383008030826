package codex

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/st2/st2/internal/harness/codex/codextest"
)

var admitFrom = flag.String("admit", "", "rewrite admitted.txt from the schema that Codex generated into this `folder`")

func TestSmallSchemaIsAdmitted(t *testing.T) {
	if *admitFrom != "" {
		facts, err := project(os.DirFS(*admitFrom), uses())
		if err != nil {
			t.Fatal(err)
		}
		admitted = strings.Join(facts, "\n") + "\n"
		if err := os.WriteFile("admitted.txt", []byte(admitted), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := check(codextest.Schema(codextest.Definitions)); err != nil {
		t.Fatal(err)
	}
}

func edited(t *testing.T, old, replacement string) string {
	if !strings.Contains(codextest.Definitions, old) {
		t.Fatalf("the schema has no %s", old)
	}
	return strings.ReplaceAll(codextest.Definitions, old, replacement)
}

func TestUnrelatedChangeIsAdmitted(t *testing.T) {
	for name, edit := range map[string][2]string{
		"method":                 {`"turn/steer @Steer"`, `"turn/steer @Steer", "turn/undo @About"`},
		"optional parameter":     {`"expectedTurnId": "@Text"`, `"expectedTurnId": "@Text", "mood": "@Text"`},
		"required field of news": {`["id", "status"]`, `["id", "status", "cost"]`},
		"kind of error":          {`"other"]`, `"other", "outOfCoffee"]`},
		"kind of input":          {`["image"]`, `["video"]`},
		"another item's shape":   {`"query": "@Text"`, `"query": "@Count"`},
		"name of a definition":   {`StatusNews"`, `StatusUpdate"`},
		"description":            {`"Text": {`, `"Text": {"description": "Words.", `},
		"order of choices":       {`["inProgress", "completed", "interrupted"`, `["interrupted", "completed", "inProgress"`},
	} {
		t.Run(name, func(t *testing.T) {
			if err := check(codextest.Schema(edited(t, edit[0], edit[1]))); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestCriticalChangeIsRefusedAndNamed(t *testing.T) {
	for name, c := range map[string]struct{ old, replacement, want string }{
		"method gone":      {`"turn/steer @Steer"`, `"turn/nudge @Steer"`, "gone: turn/steer: in ClientRequest.json"},
		"payloads swapped": {`"turn/start @Start", "turn/steer @Steer"`, `"turn/start @Steer", "turn/steer @Start"`, "new:  turn/start params.expectedTurnId: required"},
		"item news swapped": {
			`"item/started @EarlyItemNews", "item/completed @ItemNews"`, `"item/started @ItemNews", "item/completed @EarlyItemNews"`,
			"gone: item/completed params.completedAtMs",
		},
		"new requirement":    {`["type", "text"]`, `["type", "text", "tone"]`, "new:  turn/start params.input[](text).tone: required"},
		"receipt renamed":    {`"clientId"`, `"senderId"`, "gone: item/completed params.item(userMessage).clientId: string"},
		"type, two refs off": {`{"httpStatusCode": "@Count"}`, `{"httpStatusCode": "@Text"}`, "httpStatusCode: integer"},
		"new flag":           {`"waitingOnUserInput"]`, `"waitingOnUserInput", "asleep"]`, "activeFlags[](asleep)"},
		"no longer promised": {`["id", "status"]`, `["id"]`, "gone: turn/completed params.turn.status: required"},
		"limit on the text":  {`"text": "@Text"`, `"text": {"type": "string", "maxLength": 9}`, `text: string maxLength="9"`},
		"result":             {`"nextCursor"`, `"next"`, "gone: thread/items/list result.nextCursor"},
		"dangling reference": {`"Flag":`, `"Banner":`, "nothing is defined at #/definitions/Flag"},
		"looping reference":  {`"Text": {"type": "string"}`, `"Text": {"anyOf": ["@Text", "@Text"]}`, "loop"},
		"not JSON":           {`"Text": {`, `"Text": {{`, "unreadable"},
	} {
		t.Run(name, func(t *testing.T) {
			err := check(codextest.Schema(edited(t, c.old, c.replacement)))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
		})
	}
}

// A misspelt key would match nothing in any schema, and so go unchecked.
func TestEveryWireFieldIsAdmitted(t *testing.T) {
	var visit func(m method, typ reflect.Type)
	visit = func(m method, typ reflect.Type) {
		if typ.Kind() == reflect.Slice {
			visit(m, typ.Elem())
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(typ) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			found := key == ""
			for fact := range strings.Lines(admitted) {
				found = found || strings.HasPrefix(fact, string(m)+" ") && strings.Contains(fact, "."+key)
			}
			if !found {
				t.Errorf("%s uses %s, which is not admitted", m, key)
			}
			visit(m, field.Type)
		}
	}
	for _, u := range uses() {
		if visit(u.method, reflect.TypeOf(u.params)); u.result != nil {
			visit(u.method, reflect.TypeOf(u.result))
		}
	}
}

func TestAdmissionIsRememberedForEachBinary(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	script := fmt.Sprintf("cd %q; [ $1 = --version ] && exec cat version; echo >> generated; cp -R schema/. \"$4\"\n", dir)
	must(os.WriteFile(in("codex"), []byte(script), 0o755))
	must(os.WriteFile(in("version"), []byte("codex 1"), 0o644))
	must(os.CopyFS(in("schema"), codextest.Schema(codextest.Definitions)))
	expect := func(why string, generated int) error {
		t.Helper()
		err := admit(t.Context(), []string{"sh", in("codex")}, in("cache"))
		if runs, _ := os.ReadFile(in("generated")); len(runs) != generated {
			t.Fatalf("%s: the schema was generated %d times, want %d (%v)", why, len(runs), generated, err)
		}
		return err
	}
	must(expect("at first", 1))
	must(expect("unchanged", 1))
	must(os.WriteFile(in("codex"), []byte(script+"\n"), 0o755))
	must(expect("another file", 2))

	must(os.WriteFile(in("version"), []byte("codex 2"), 0o644))
	must(os.RemoveAll(in("schema")))
	must(os.CopyFS(in("schema"), codextest.Schema(edited(t, `"clientId"`, `"senderId"`))))
	for generated := 3; generated <= 4; generated++ {
		if err := expect("another version behind the same file", generated); err == nil || !strings.Contains(err.Error(), "codex 2") {
			t.Fatalf("got %v, want a refusal of codex 2", err)
		}
	}
}

func FuzzProjection(f *testing.F) {
	f.Add(codextest.Definitions)
	f.Fuzz(func(_ *testing.T, definitions string) { _ = check(codextest.Schema(definitions)) })
}
