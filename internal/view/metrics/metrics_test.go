package metrics

import "testing"

func TestOnlyLoopbackAddressesParse(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:9464": true, "[::1]:9464": true, "localhost:9464": true,
		":9464": false, "0.0.0.0:9464": false, "[::]:9464": false, "127.0.0.1": false, "notlocalhost:9464": false,
	} {
		if _, err := loopback(address); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}
