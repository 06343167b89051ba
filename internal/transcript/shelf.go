package transcript

import (
	"bytes"
	"fmt"
	"io"
)

// A long recording is mostly calls that have ended. Of those a run keeps only where their lines
// are in the file, and reads each again when its turn comes.

// A span is where a line is.
type span struct {
	offset       int64
	size, number int32
}

// A shelved call has ended, and is not in memory.
type shelved struct {
	spans    []span
	moment   int
	unjudged bool
}

// file adds l, and shelves the call that it ends.
func (r *Run) file(l *line) error {
	if r.source == nil || r.lines == nil {
		r.lines = append(r.lines, l)
		return r.add(l)
	}
	// A server may answer after the client has gone.
	if _, late := r.shelf[l.Call]; late {
		if err := r.reread(l.Call, r); err != nil {
			return err
		}
		delete(r.shelf, l.Call)
	}
	if err := r.add(l); err != nil {
		return err
	}
	if x := r.exchanges[l.Exchange]; l.Type == typeServerReply && isList(x.request.parsed.Method) {
		r.keepOnce(x)
	}
	if c := r.calls[l.Call]; l.Type == typeReply && c != nil && !c.staysOpen() {
		r.shelf[l.Call] = shelved{c.spans, c.moment(), c.unjudged()}
		delete(r.calls, l.Call)
		for _, x := range c.exchanges {
			delete(r.exchanges, x.request.Exchange)
		}
	}
	return nil
}

// keepOnce has x, the newest page of a list, share the message of its last fetch if that is the same.
// A server that announces no changes is asked again before most calls.
func (r *Run) keepOnce(x *exchange) {
	pages, kept := r.lists[listOf(x.request)], *x.reply
	if last := lastPage(pages[:len(pages)-1], x.request.parsed); last != nil && bytes.Equal(last.reply.Message, kept.Message) {
		kept.Message, kept.parsed = last.reply.Message, last.reply.parsed
	}
	kept.text, x.reply = nil, &kept
}

// reread adds the lines of a shelved call to into.
func (r *Run) reread(id int, into *Run) error {
	for _, at := range r.shelf[id].spans {
		l := &line{number: int(at.number), offset: at.offset, text: make([]byte, at.size)}
		_, err := io.ReadFull(io.NewSectionReader(r.source, at.offset, int64(at.size)), l.text)
		if err != nil || l.decode() != nil || l.parse() != nil || l.Call != id || into.add(l) != nil {
			return fmt.Errorf("line %d of the transcript has changed since it was read\nhint: replay it again", at.number)
		}
		l.text = nil // Only saving needs it, and its message is a copy.
	}
	return nil
}

// call returns a call, from the file if it is shelved.
func (r *Run) call(id int) (*call, error) {
	if _, ok := r.shelf[id]; !ok {
		return r.calls[id], nil
	}
	alone := newRun(nil)
	err := r.reread(id, alone)
	return alone.calls[id], err
}
