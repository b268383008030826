package syncthing

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const callPatience = 30 * time.Second

// Client calls the REST API of the Syncthing on this machine.
type Client struct {
	http         *http.Client
	base, apiKey string
}

// homes lists where Syncthing keeps its configuration, newest convention first.
func homes() []string {
	if dir := cmp.Or(os.Getenv("STHOMEDIR"), os.Getenv("STCONFDIR")); dir != "" {
		return []string{dir}
	}
	config, _ := os.UserConfigDir() // Without a home, nothing is found.
	state := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state"))
	return []string{filepath.Join(config, "syncthing"), filepath.Join(state, "syncthing")}
}

// Find reads the API's address and key from Syncthing's configuration in home,
// or if that is empty in the usual places.
func Find(home string) (*Client, error) {
	places := homes()
	if home != "" {
		places = []string{home}
	}
	for _, dir := range places {
		c, err := open(dir)
		if err == nil {
			return c, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot use Syncthing's configuration in %s: %w", dir, err)
		}
	}
	return nil, fmt.Errorf("cannot find Syncthing's config.xml in %s: start Syncthing once, or pass --syncthing-home", strings.Join(places, " or "))
}

func open(home string) (*Client, error) {
	var config struct {
		GUI struct {
			TLS     bool   `xml:"tls,attr"`
			Address string `xml:"address"`
			APIKey  string `xml:"apikey"`
		} `xml:"gui"`
	}
	data, err := os.ReadFile(filepath.Join(home, "config.xml"))
	if err == nil {
		err = xml.Unmarshal(data, &config)
	}
	if err != nil {
		return nil, err
	}
	// The environment overrides the file, as it does for Syncthing itself.
	gui, network := config.GUI, "tcp"
	gui.APIKey = cmp.Or(os.Getenv("STGUIAPIKEY"), gui.APIKey)
	if address := os.Getenv("STGUIADDRESS"); address != "" {
		scheme, rest, found := strings.Cut(address, "://")
		if gui.Address, gui.TLS = address, scheme == "https" || scheme == "unixs"; found {
			gui.Address = strings.TrimSuffix(rest, "/")
		}
	}
	if strings.HasPrefix(gui.Address, "/") {
		network = "unix"
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, gui.Address)
	}}
	c := &Client{http: &http.Client{Transport: transport, Timeout: callPatience}, base: "http://localhost/rest/", apiKey: gui.APIKey}
	if gui.TLS {
		c.base = "https://localhost/rest/"
		transport.TLSClientConfig, err = pinned(filepath.Join(home, "https-cert.pem"))
	}
	return c, err
}

// pinned trusts only Syncthing's own certificate, which no authority has signed.
func pinned(path string) (*tls.Config, error) {
	data, err := os.ReadFile(path)
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s holds no certificate", path))
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyPeerCertificate: func(chain [][]byte, _ [][]*x509.Certificate) error {
		if !bytes.Equal(chain[0], block.Bytes) {
			return fmt.Errorf("its certificate is not %s", path)
		}
		return nil
	}}, nil
}

// Call sends body, unless it is nil, and decodes the answer into result likewise.
func (c *Client) Call(method, path string, body, result any) error {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body) // Plain data always encodes.
	}
	request, err := http.NewRequest(method, c.base+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("X-API-Key", c.apiKey)
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach Syncthing; is it running? %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return fmt.Errorf("cannot %s %s: Syncthing answers %s: %s", method, path, response.Status, bytes.TrimSpace(text))
	}
	if result == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(result)
}

func (c *Client) get(path string, result any) error { return c.Call(http.MethodGet, path, nil, result) }

// patch changes some options of a folder or a device. Syncthing 2's own PATCH
// resets those that it is not given.
func (c *Client) patch(path string, changes any) error {
	var options map[string]json.RawMessage
	err := c.get(path, &options)
	if data, _ := json.Marshal(changes); err == nil { // Plain data always encodes.
		err = json.Unmarshal(data, &options)
	}
	if err != nil {
		return err
	}
	return c.Call(http.MethodPut, path, options, nil)
}
