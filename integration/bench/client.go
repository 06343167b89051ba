//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Each workload ends after this many calls, if its time is not up before.
	mostStarts     = 5
	mostLists      = 30
	mostSequential = 5000
	mostConcurrent = 50_000
	mostResults    = 30

	inFlight    = 32
	sourceFile  = "internal/orders/store/orders.go"
	packageFile = "node_modules/.pnpm/ms/index.js"
)

// A plan says how to start a proxy, and which workloads to put on it.
type plan struct {
	Command, Env []string
	HTTP         bool
	Tools        int    // how many it must list
	Prefix       string // of the tools that are called
	Fresh        bool   // its home has never been used
	Phase        time.Duration
	Corpus       string
	Profile      string // how the names of perf's files begin, or ""

	Starts     bool
	Sessions   int
	Lists      bool
	Call       string // the tool for small calls, or ""
	File       string // what the tool read is given
	Denied     string // an argument that it must refuse, to show that the guard is on
	Guarded    bool   // a secret in a result must be redacted
	Concurrent bool
	Result     int // the size of a large result, or 0
	Uploads    int // how many large calls are sent at once
	Upload     int // the size of each
	Logged     int // how many calls the audit log gets before the commands are timed, or 0 for no commands
	Recorded   int // how many large results are recorded and then replayed, or 0
}

// A trial is one round of one plan.
type trial struct {
	plan
	proxy  *process
	conns  []conn // calls go to each in turn
	serial atomic.Int64
	work   string // the workspace
	sample sample
}

// client carries out a plan, and prints its sample.
func client(args []string) (err error) {
	t := &trial{sample: sample{}}
	if err := json.Unmarshal([]byte(strings.Join(args, " ")), &t.plan); err != nil {
		return err
	}
	t.work, err = os.Getwd()
	if err != nil {
		return err
	}
	time.AfterFunc(2*time.Minute+10*t.Phase, func() { log.Fatal("the proxy does not answer") })
	defer t.stop()
	for _, workload := range []func() error{t.starts, t.sessions, t.lists, t.smallCalls, t.largeResults, t.uploads, t.interfaces, t.denial, t.redaction} {
		if err := workload(); err != nil {
			return err
		}
	}
	t.sample[peak], t.sample[watches] = t.proxy.memory("VmHWM"), t.proxy.watches()
	if err := t.replay(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(t.sample)
}

func (t *trial) stop() {
	if t.proxy != nil {
		t.proxy.stop()
	}
}

// starts leaves the proxy running.
func (t *trial) starts() error {
	var loads []time.Duration
	once := func() (time.Duration, error) {
		t.stop()
		proxy, err := spawn(t.plan)
		t.proxy = proxy
		if err != nil {
			return 0, err
		}
		t.conns = []conn{proxy.conn}
		if err := handshake(proxy); err != nil {
			return 0, err
		}
		listed, err := t.list()
		if err != nil {
			return 0, err
		}
		_, err = t.verified(proxy, "echo", `{"text":"first"}`, "first")
		loads = append(loads, time.Since(proxy.spawned))
		return listed.arrived.Sub(proxy.spawned), err
	}
	// The very first start also makes the state store and the pins.
	if t.Fresh || !t.Starts {
		if _, err := once(); err != nil || !t.Starts {
			return err
		}
		loads = nil
	}
	took, err := repeat(mostStarts, 1, t.Phase/4, once)
	if err == nil {
		t.sample[start], t.sample[load] = in(time.Millisecond, median(took)), in(time.Millisecond, median(loads))
	}
	return err
}

func (t *trial) list() (*reply, error) {
	r, err := ask(t.conns[0], "tools/list", "{}")
	if err == nil && len(r.Result.Tools) != t.Tools {
		return nil, fmt.Errorf("%d of %d tools are listed: %w", len(r.Result.Tools), t.Tools, r.unexpected())
	}
	return r, err
}

// sessions opens each as Claude Code does, with a stream that stays open.
func (t *trial) sessions() error {
	for i := range t.Sessions {
		s := *t.proxy.conn.(*session)
		if i > 0 {
			s.id, t.conns = "", append(t.conns, &s)
			if err := handshake(&s); err != nil {
				return err
			}
		}
		if _, err := s.do(http.MethodGet, nil); err != nil { //nolint:bodyclose // it ends with the proxy
			return err
		}
	}
	t.sample[resident] = t.proxy.memory("VmRSS")
	return nil
}

func (t *trial) lists() error {
	if !t.Lists {
		return nil
	}
	return t.profiled("list", func() error {
		took, err := repeat(mostLists, 1, t.Phase/2, func() (time.Duration, error) {
			r, err := t.list()
			if err != nil {
				return 0, err
			}
			return r.took(), nil
		})
		t.sample[listing] = in(time.Millisecond, median(took))
		return err
	})
}

func (t *trial) smallCalls() error {
	if t.Call == "" || t.Logged > 0 {
		return nil
	}
	if _, err := repeat(mostSequential/10, 1, t.Phase/4, t.smallCall); err != nil {
		return err
	}
	err := t.profiled("sequential", func() error {
		before := t.proxy.cpu()
		took, err := repeat(mostSequential, 1, t.Phase, t.smallCall)
		t.sample[latency] = in(time.Microsecond, median(took))
		t.sample[cpu] = in(time.Microsecond, t.proxy.cpu()-before) / float64(len(took))
		return err
	})
	if err != nil || !t.Concurrent {
		return err
	}
	return t.profiled("concurrent", func() error {
		began := time.Now()
		took, err := repeat(mostConcurrent, inFlight, t.Phase, t.smallCall)
		t.sample[throughput] = float64(len(took)) / time.Since(began).Seconds()
		return err
	})
}

var argumentOf = map[string]string{"echo": "text", "read": "path", "query": "sql", "fetch": "url", "shell": "command"}

// smallCall never sends the same text, SQL, URL or command twice.
func (t *trial) smallCall() (time.Duration, error) {
	n := int(t.serial.Add(1))
	var value string
	switch t.Call {
	case "read":
		value = filepath.Join(t.work, t.File)
	case "fetch":
		value = fmt.Sprintf("https://docs.example/guide/install?page=%d", n)
	case "shell":
		value = fmt.Sprintf("go test ./... 2>&1 | tail -n %d && wc -l %s", n, sourceFile)
	case "query":
		value = fmt.Sprintf("SELECT c.name, sum(o.total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id > %d GROUP BY c.name LIMIT 20", n)
	default:
		value = fmt.Sprintf("a short line of plain words, of which this is copy %d", n)
	}
	return t.verified(t.conns[n%len(t.conns)], t.Call, t.arguments(value), value)
}

func (t *trial) arguments(value string) string {
	return fmt.Sprintf(`{%q:%q}`, argumentOf[t.Call], value)
}

func (t *trial) largeResults() error {
	if t.Result == 0 {
		return nil
	}
	want, err := source(t.Corpus, t.Result)
	if err != nil {
		return err
	}
	fetch := func() (time.Duration, error) {
		return t.verified(t.proxy, "blob", fmt.Sprintf(`{"bytes":%d}`, t.Result), want)
	}
	// The server reads the files for the first.
	if _, err := fetch(); err != nil {
		return err
	}
	if t.Recorded > 0 {
		_, err := repeat(t.Recorded, 1, time.Minute, fetch)
		return err
	}
	return t.profiled("result", func() error {
		took, err := repeat(mostResults, 1, t.Phase, fetch)
		t.sample[result] = in(time.Millisecond, median(took))
		return err
	})
}

// uploads has each echoed, so that as much comes back.
func (t *trial) uploads() error {
	if t.Uploads == 0 {
		return nil
	}
	text, err := source(t.Corpus, t.Upload)
	if err != nil {
		return err
	}
	arguments := `{"text":` + quote(text) + `}`
	_, err = repeat(t.Uploads, t.Uploads, 0, func() (time.Duration, error) {
		for {
			// One that has found no room for a while is turned away, and sent again.
			if took, err := t.verified(t.proxy, "echo", arguments, text); !errors.Is(err, errNoRoom) {
				return took, err
			}
		}
	})
	return err
}

func (t *trial) denial() error {
	if t.Denied == "" {
		return nil
	}
	r, err := t.call(t.proxy, t.Call, t.arguments(t.Denied))
	if err == nil && (len(r.Result.Content) != 1 || !strings.HasPrefix(r.Result.Content[0].Text, "Mantlet denied this call:")) {
		return fmt.Errorf("%q was not denied: %w", t.Denied, r.unexpected())
	}
	return err
}

func (t *trial) redaction() error {
	if !t.Guarded {
		return nil
	}
	r, err := t.call(t.proxy, "echo", `{"text":"`+madeUpToken+`"}`)
	if err == nil && (len(r.Result.Content) == 0 || !strings.HasPrefix(r.Result.Content[0].Text, "[redacted:")) {
		return fmt.Errorf("a token was not redacted: %w", r.unexpected())
	}
	return err
}

const madeUpToken = "ghp" + "_" + "Zq7Xw2Lm9Rt4Vb6Nc1Hs8Kd3Fg5Jp0YuAeWo"

func (t *trial) call(c conn, tool, arguments string) (*reply, error) {
	return ask(c, "tools/call", `{"name":"`+t.Prefix+tool+`","arguments":`+arguments+`}`)
}

// verified times a call, which must bring exactly the wanted text.
func (t *trial) verified(c conn, tool, arguments, want string) (time.Duration, error) {
	r, err := t.call(c, tool, arguments)
	if err != nil {
		return 0, err
	}
	if r.Result.IsError || len(r.Result.Content) != 1 {
		return 0, r.unexpected()
	}
	// A web page comes between two lines that mark it as untrusted.
	if got := r.Result.Content[0].Text; got != want && (tool != "fetch" || !strings.Contains(got, "]\n"+want+"\n[")) {
		return 0, r.unexpected()
	}
	return r.took(), nil
}

func (t *trial) profiled(workload string, work func() error) error {
	if t.Profile == "" {
		return work()
	}
	return t.proxy.record(t.Profile+"-"+workload+".data", work)
}

// repeat has each worker call f at least once, and on until they have made most calls or the time is up.
func repeat(most, workers int, limit time.Duration, f func() (time.Duration, error)) (took []time.Duration, failed error) {
	var (
		mu       sync.Mutex
		running  sync.WaitGroup
		deadline = time.Now().Add(limit)
	)
	note := func(d time.Duration, err error) (again bool) {
		mu.Lock()
		defer mu.Unlock()
		took, failed = append(took, d), cmp.Or(failed, err)
		return failed == nil && len(took) <= most-workers && time.Now().Before(deadline)
	}
	for range workers {
		running.Go(func() {
			for again := true; again; {
				again = note(f())
			}
		})
	}
	running.Wait()
	return took, failed
}

func in(unit, d time.Duration) float64 { return float64(d) / float64(unit) }
