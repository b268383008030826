// Package loopback sets up real Syncthing instances that reach only each other,
// for the tests and the benchmark. It is not shipped.
package loopback

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/st2/st2/internal/setup/syncthing"
)

// offlineConfig is in place before Syncthing first starts, so it only ever
// talks to its peers on loopback.
const offlineConfig = `<configuration version="36">
<gui enabled="true" tls="%t"><address>%s</address><apikey>made-up-key</apikey></gui>
<options>
<listenAddress>tcp://%s</listenAddress>
<globalAnnounceEnabled>false</globalAnnounceEnabled>
<localAnnounceEnabled>false</localAnnounceEnabled>
<announceLANAddresses>false</announceLANAddresses>
<relaysEnabled>false</relaysEnabled>
<natEnabled>false</natEnabled>
<stunKeepaliveStartS>0</stunKeepaliveStartS>
<urAccepted>-1</urAccepted>
<crashReportingEnabled>false</crashReportingEnabled>
<autoUpgradeIntervalH>0</autoUpgradeIntervalH>
<startBrowser>false</startBrowser>
<reconnectionIntervalS>5</reconnectionIntervalS>
<setLowPriority>false</setLowPriority>
</options>
</configuration>`

// Host is a home in which programs run. A step that fails does not return.
type Host struct {
	// Home is the value of $HOME there.
	Home string
	// Start leaves a program running.
	Start func(argv ...string)
	// St2 runs a command for this host's catalog, and returns its trimmed output.
	St2   func(args ...string) string
	Await func(what string, holds func() bool)
	Check func(error)
	// TLS puts Syncthing's API behind its own certificate.
	TLS bool
}

// Instance is a running Syncthing.
type Instance struct {
	host Host
	// Address is where its peers reach it.
	Address string
	API     *syncthing.Client
}

// Start starts a host's Syncthing, and waits until it answers.
func Start(h Host) *Instance {
	i, dir := &Instance{host: h, Address: h.freeAddress()}, filepath.Join(h.Home, ".config", "syncthing")
	h.Check(os.MkdirAll(dir, 0o700))
	h.Check(os.WriteFile(filepath.Join(dir, "config.xml"), fmt.Appendf(nil, offlineConfig, h.TLS, h.freeAddress(), i.Address), 0o600))
	h.Start("env", "STMONITORED=yes", "syncthing", "serve", "--home", dir, "--no-browser", "--no-restart", "--no-upgrade")
	h.Await("Syncthing answers", func() bool {
		var err error
		if i.API, err = syncthing.Find(dir); err == nil {
			_, err = i.API.Self()
		}
		return err == nil
	})
	return i
}

func (h Host) freeAddress() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	h.Check(err)
	defer l.Close()
	return l.Addr().String()
}

// Join shares the hosts' catalogs, making every host a peer of every other.
func Join(all ...*Instance) {
	devices := make([]string, len(all))
	for n, i := range all {
		devices[n] = i.host.St2("sync", "init")
	}
	for _, i := range all {
		args := []string{"sync", "init"}
		for n, peer := range all {
			if peer != i {
				args = append(args, "--peer", devices[n]+"@"+peer.Address)
			}
		}
		i.host.St2(args...)
	}
	for _, i := range all {
		i.AwaitPeers(len(all) - 1)
	}
}

// AwaitPeers waits until exactly so many peers are connected.
func (i *Instance) AwaitPeers(n int) {
	i.host.Await(fmt.Sprintf("the Syncthing in %s has %d peers", i.host.Home, n), func() bool {
		var links struct {
			Connections map[syncthing.DeviceID]struct{ Connected bool }
		}
		i.host.Check(i.API.Call("GET", "system/connections", nil, &links))
		connected := 0
		for _, link := range links.Connections {
			if link.Connected {
				connected++
			}
		}
		return connected == n
	})
}
