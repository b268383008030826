// Package metrics serves a supervisor's figures to Prometheus, on loopback only.
package metrics

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Server counts what passes do, and reads the fleet at each scrape. Any
// local user can read it, so it gives counts and no names.
type Server struct {
	*http.Server
	launches, exits prometheus.Counter
	lastAudit       prometheus.Gauge
}

func loopback(address string) (netip.AddrPort, error) {
	at, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if err != nil || !at.Addr().IsLoopback() {
		return at, fmt.Errorf("cannot serve metrics on %q: give a loopback address and port, such as 127.0.0.1:9464", address)
	}
	return at, nil
}

// Serve answers /metrics at address until the server is closed. Its Addr has the port that it got.
func Serve(scope scope.Scope, address string) (*Server, error) {
	at, err := loopback(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	routes, registry := http.NewServeMux(), prometheus.NewRegistry()
	s := &Server{
		Server:    &http.Server{Addr: listener.Addr().String(), Handler: routes, ReadTimeout: time.Minute},
		launches:  prometheus.NewCounter(prometheus.CounterOpts{Name: "st2_launches_total", Help: "Tasks launched."}),
		exits:     prometheus.NewCounter(prometheus.CounterOpts{Name: "st2_exits_total", Help: "Tasks that ended unasked."}),
		lastAudit: prometheus.NewGauge(prometheus.GaugeOpts{Name: "st2_last_audit_timestamp_seconds", Help: "When the last full pass ended."}),
	}
	registry.MustRegister(s.launches, s.exits, s.lastAudit, collector(scope))
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 2}))
	go func() { _ = s.Serve(listener) }() // It ends when it is closed.
	return s, nil
}

// Count takes in a pass.
func (s *Server) Count(r messages.Report) {
	if r.Full && r.Skipped == "" {
		s.lastAudit.SetToCurrentTime()
	}
	for _, o := range r.Outcomes {
		if o.Verdict == messages.Started || o.Verdict == messages.Restarted {
			s.launches.Inc()
		}
		if o.Exit != nil {
			s.exits.Inc()
		}
	}
}

type collector scope.Scope

func (collector) Describe(chan<- *prometheus.Desc) {}

func (f collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, n int, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(n))
	}
	s := fleet.Read(scope.Scope(f), fleet.Query{Launches: true})
	agents := map[fleet.State]int{}
	for _, a := range s.Agents {
		if !a.Remote {
			agents[a.State]++
		}
	}
	for _, state := range fleet.States {
		gauge("st2_agents", "This host's agents, by state.", agents[state], prometheus.Labels{"state": string(state)})
	}
	count := func(match func(fleet.Task) bool) (n int) {
		for _, t := range s.Tasks {
			if match(t) {
				n++
			}
		}
		return n
	}
	for _, state := range []fleet.RuntimeState{fleet.Alive, fleet.Exited, fleet.Vanished, fleet.Absent, fleet.Indeterminate} {
		n := count(func(t fleet.Task) bool { return t.DesiredState == fleet.Alive && t.Runtime.State == state })
		gauge("st2_tasks", "Tasks that should run, by state.", n, prometheus.Labels{"state": string(state)})
	}
	gauge("st2_tasks_parked", "Parked tasks.", count(func(t fleet.Task) bool { return t.Parked != nil }), nil)
	gauge("st2_tasks_drifted", "Drifted tasks.", count(func(t fleet.Task) bool { return t.Launch.State == fleet.Drifted }), nil)
	gauge("st2_agents_stuck", "Stuck agents.", count(func(t fleet.Task) bool { return t.Stuck != nil }), nil)
	gauge("st2_inventory_errors", "Things that could not be proved.", len(s.Errors), nil)
	if s.Catalog != nil && s.FaultsErr == nil {
		gauge("st2_faults_open", "Faults that nobody has answered.", len(s.Faults), nil)
	}
}
