//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A conn is a client's connection or session.
type conn interface {
	// exchange sends a message and returns the reply to id. A notification's id is 0, and it has none.
	exchange(id int64, message []byte) (*reply, error)
}

type reply struct {
	ID     int64
	Method string
	Result struct {
		ProtocolVersion string
		Tools           []struct{ Name string }
		Content         []struct{ Text string }
		IsError         bool
	}

	raw []byte
	// arrived is taken before decoding, which is the client's work and not the proxy's.
	sent, arrived time.Time
}

func (r *reply) took() time.Duration { return r.arrived.Sub(r.sent) }

func (r *reply) unexpected() error {
	return fmt.Errorf("wrong reply, of %d bytes: %.400s", len(r.raw), r.raw)
}

// parseReply returns nil for what is not a reply.
func parseReply(raw []byte) *reply {
	r := &reply{raw: raw, arrived: time.Now()}
	if json.Unmarshal(raw, r) != nil || r.ID == 0 || r.Method != "" {
		return nil
	}
	return r
}

var lastID atomic.Int64

func ask(c conn, method, params string) (*reply, error) {
	id := lastID.Add(1)
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`+"\n", id, method, params)
	sent := time.Now()
	r, err := c.exchange(id, message)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	r.sent = sent
	return r, nil
}

func handshake(c conn) error {
	r, err := ask(c, "initialize", `{"protocolVersion":"`+protocol+`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	if err != nil {
		return err
	}
	if r.Result.ProtocolVersion != protocol {
		return r.unexpected()
	}
	_, err = c.exchange(0, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	return err
}

// pipes is stdio.
type pipes struct {
	in      io.Writer // a file, so writes take turns
	waiting sync.Map  // a chan *reply for each open id
	ended   chan struct{}
}

func newPipes(in io.Writer, out io.Reader) *pipes {
	p := &pipes{in: in, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		lines := bufio.NewReaderSize(out, 4*mebibyte)
		for line, err := lines.ReadBytes('\n'); err == nil; line, err = lines.ReadBytes('\n') {
			if r := parseReply(line); r != nil {
				if waiter, ok := p.waiting.LoadAndDelete(r.ID); ok {
					waiter.(chan *reply) <- r
				}
			}
		}
	}()
	return p
}

func (p *pipes) exchange(id int64, message []byte) (*reply, error) {
	waiter := make(chan *reply, 1)
	p.waiting.Store(id, waiter)
	if _, err := p.in.Write(message); err != nil || id == 0 {
		return nil, err
	}
	select {
	case r := <-waiter:
		return r, nil
	case <-p.ended:
		return nil, errors.New("the proxy closed its output")
	}
}

var errNoRoom = errors.New("503 Service Unavailable")

// A session is streamable HTTP.
type session struct {
	web     *http.Client
	url, id string // id is set by the first response
}

func (s *session) do(method string, body []byte) (*http.Response, error) {
	req, err := http.NewRequest(method, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json, text/event-stream")
	req.Header.Set("Content-Type", "application/json")
	if s.id != "" {
		req.Header.Set("Mcp-Session-Id", s.id)
		req.Header.Set("Mcp-Protocol-Version", protocol)
	}
	resp, err := s.web.Do(req)
	if err == nil && resp.StatusCode == http.StatusServiceUnavailable {
		return nil, errors.Join(errNoRoom, resp.Body.Close())
	}
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.Join(errors.New(resp.Status), resp.Body.Close())
	}
	return resp, err
}

func (s *session) exchange(id int64, message []byte) (found *reply, err error) {
	resp, err := s.do(http.MethodPost, message)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if s.id == "" {
		s.id = resp.Header.Get("Mcp-Session-Id")
	}
	// A reply is one line, whether plain or an event. The body is read to its end, to keep the connection.
	for lines := bufio.NewReader(resp.Body); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		if found == nil {
			found = parseReply(bytes.TrimPrefix(line, []byte("data:")))
		}
	}
	if id != 0 && (found == nil || found.ID != id) {
		return nil, fmt.Errorf("the response has no reply: %w", err)
	}
	return found, nil
}
