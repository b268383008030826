package proc

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestLogReaderMissesAndRepeatsNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "task.log")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var written, read bytes.Buffer
	write := func(size int) {
		from := written.Len()
		for written.Len() < from+size {
			fmt.Fprintf(&written, "%0500d\n", written.Len())
		}
		log, err := OpenLog(path)
		must(err)
		defer log.Close()
		_, err = log.Write(written.Bytes()[from:])
		must(err)
	}
	r := ReadLog(path, ID{})
	defer r.Close()
	for _, step := range []struct {
		name string
		do   func()
	}{
		{"no log yet", func() {}},
		{"a launch", func() { write(1) }},
		{"a relaunch", func() { write(1); must(os.Rename(path, path+".1")); write(1) }},
		{"two relaunches", func() {
			for range 2 {
				must(os.Rename(path, path+".1"))
				write(1)
			}
		}},
		{"much output", func() { write(maxLogBytes + cutUnit) }},
		{"a cap", func() { write(1); must(CapLog(path)); write(1) }},
		{"a cut that moves the rest", func() {
			data, err := os.ReadFile(path)
			must(err)
			must(os.WriteFile(path, data[3*cutUnit:], 0o600))
			write(1)
		}},
		{"a truncation", func() { must(os.Truncate(path, 0)); write(1) }},
	} {
		step.do()
		must(r.CopyTo(&read))
		if !bytes.Equal(read.Bytes(), written.Bytes()) {
			t.Fatalf("after %s: read %d bytes of %d", step.name, read.Len(), written.Len())
		}
	}
}
