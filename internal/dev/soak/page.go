//go:build linux

package soak

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// page is the home page of `st2 web`, open for the whole run.
type page struct {
	server procID
	exited chan struct{}

	mu    sync.Mutex
	lines []string
	// broke is why the stream has ended.
	broke error
}

// openPage starts a server on a free port, and logs in as a browser does.
func (w *world) openPage(ctx context.Context) (*page, error) {
	cmd := w.command(context.Background(), filepath.Join(w.dir, "bin", "st2"), "web", "--host", host, "--listen", "127.0.0.1:0", "--json")
	cmd.Stderr = w.log
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	var link struct{ URL string }
	if err == nil {
		err = json.NewDecoder(out).Decode(&link)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start st2 web: %w", err)
	}
	server, _ := readProcess(cmd.Process.Pid)
	p := &page{server: server.procID, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Its stream tells of an early end.
		close(p.exited)
	}()
	login, err := url.Parse(link.URL)
	if err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar, Transport: &http.Transport{}}
	go func() {
		err := errors.Join(p.visit(ctx, browser, link.URL), p.visit(ctx, browser, "http://"+login.Host+"/live/"))
		p.mu.Lock()
		defer p.mu.Unlock()
		p.broke = errors.Join(errors.New("stale page: its stream has ended"), err)
	}()
	return p, nil
}

// visit reads an answer to its end, and applies the updates in it.
func (p *page) visit(ctx context.Context, browser *http.Client, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	answer, err := browser.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return errors.New(answer.Status)
	}
	lines := bufio.NewScanner(answer.Body)
	lines.Buffer(nil, 64<<20)
	for err == nil && lines.Scan() {
		if lines.Text() == "event: update" && lines.Scan() {
			err = p.update(strings.TrimPrefix(lines.Text(), "data: "))
		}
	}
	return errors.Join(err, lines.Err())
}

func (p *page) update(data string) error {
	var update struct {
		Pieces []struct {
			From, Count int
			Line        string
		}
	}
	if err := json.Unmarshal([]byte(data), &update); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var next []string
	for _, piece := range update.Pieces {
		switch {
		case piece.Count == 0:
			next = append(next, piece.Line)
		case piece.From+piece.Count > len(p.lines):
			return errors.New("an update names lines that the page does not have")
		default:
			next = append(next, p.lines[piece.From:][:piece.Count]...)
		}
	}
	p.lines = next
	return nil
}

func (p *page) shows(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.lines, func(line string) bool { return strings.Contains(line, text) })
}

func (p *page) close() {
	p.server.signal(syscall.SIGTERM)
	<-p.exited
}

// checkPage wants the stream to last, and to bring each note.
func (c *checker) checkPage() error {
	if c.page == nil {
		return nil
	}
	for text, n := range c.operator.notes {
		if n.accepted && !n.done && !c.page.shows(text) {
			if n.unshown++; n.unshown > c.patience {
				return fmt.Errorf("stale page: it never shows %s", text)
			}
		}
	}
	c.page.mu.Lock()
	defer c.page.mu.Unlock()
	return c.page.broke
}
