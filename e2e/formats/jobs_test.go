package formats

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestAQueueOpens(t *testing.T) {
	t.Parallel()
	f := fixture{testkit.NewHome(t), t}
	f.declare("cat", "dev", `command "cat"`)
	const queue, added = "cat/.st2/jobs/lab/", `"added":"2027-01-04T10:00:00Z"`
	f.Write(queue+"last", "7\n")
	f.Write(queue+"ended/0/1.json", `{"id":"1","title":"First","role":"w","state":"done","revision":3,`+added+`,"result":"Grüße"}`)
	f.Write(queue+"begun/2.json", `{"id":"2","title":"Second","role":"w","state":"assigned","revision":2,`+added+`,"holder":"lab.gone",
		"holderTask":"lab.gone","holds":[{"agent":"lab.gone","from":"2027-01-04T10:00:01Z"}],
		"notice":{"kind":"job-assigned","to":"lab.gone","name":"1799056801000-k3m9xa.md","at":"2027-01-04T10:00:01Z"}}`)
	f.Write(queue+"new/3.json", `{"id":"3","title":"Third","role":"w","after":["1"],"state":"waiting","revision":1,`+added+`}`)
	f.holds(f.st2("job", "ls", "--all", "--json"), `"result":"Grüße"`, `"state":"assigned","holder":"lab.gone"`, `"title":"Third","state":"ready"`)
	f.holds(f.st2("job", "add", "Next", "--to", "dev", "--json"), `"id":"8"`)
}
