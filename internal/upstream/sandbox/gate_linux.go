package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/mantlet-mcp/mantlet/internal/contain"
)

const (
	// maxConnections keeps one server from using up Mantlet's descriptors.
	maxConnections = 1024
	dialLimit      = 30 * time.Second
	// dialStagger is how long one of a name's addresses is tried alone; see RFC 8305.
	dialStagger = 250 * time.Millisecond
)

// A gate is the one way out of a server's network namespace, which has only a loopback. The kernel stops
// each connect(2) and asks the gate. For a listed host, the gate joins the server's socket to its own
// listener in the namespace, dials the host from outside, and copies between the two.
//
// A call that gets around the question finds no route. And the gate dials its own copy of the
// address, so a server gains nothing by changing that after it was judged.
type gate struct {
	resolver
	log      *zerolog.Logger
	listener *net.TCPListener
	slots    chan struct{} // one for each open connection

	joining sync.Mutex
	joined  map[int]func() (*net.TCPConn, error) // how to get the far end, by the port of the server's socket
}

// startGate takes over what [openGate] sent on socket. stop is never nil.
func startGate(socket *os.File, p Policy) (stop func(), err error) {
	files, err := receiveFiles(socket, 3)
	if err != nil {
		return func() {}, failed(err)
	}
	questions := files[2]
	listener, err1 := net.FileListener(files[0])
	dns, err2 := net.FilePacketConn(files[1])
	if err := errors.Join(err1, err2, files[0].Close(), files[1].Close()); err != nil {
		return func() {}, failed(errors.Join(err, questions.Close()))
	}
	refusals := newRefusals(p.Blocked)
	g := &gate{resolver: resolver{hosts: p.Hosts, refuse: refusals.add}, log: p.Log,
		slots: make(chan struct{}, maxConnections), joined: map[int]func() (*net.TCPConn, error){}}
	g.listener, _ = listener.(*net.TCPListener)
	ctx, cancel := context.WithCancel(context.Background())
	g.spawn(func() { g.serve(ctx, dns, g.spawn) })
	g.spawn(func() { g.accept(ctx) })
	g.spawn(func() { answerConnects(questions, g.spawn, func(c connectCall) error { return g.connect(ctx, c) }) })
	return func() {
		cancel()
		_ = errors.Join(listener.Close(), dns.Close(), questions.Close())
		refusals.flush()
	}, nil
}

func (g *gate) spawn(work func()) {
	go func() {
		defer contain.Panic(g.log, nil)
		work()
	}()
}

// connect returns the outcome that the server is to see, or errProceed.
func (g *gate) connect(ctx context.Context, c connectCall) error {
	local := c.target.Addr().IsLoopback()
	if local && c.hasOwnListener() {
		return errProceed
	}
	routes, blocked := g.route(c.target)
	if blocked != nil {
		g.refuse(blocked)
		if local {
			return unix.ECONNREFUSED // It may be waiting for a process of its own to listen.
		}
		return unix.EACCES
	}
	select {
	case g.slots <- struct{}{}:
	default:
		return unix.ENOBUFS
	}
	// The calling thread waits for this answer, so only this machine is dialled before it.
	far := sync.OnceValues(func() (*net.TCPConn, error) { return dialAny(ctx, routes) })
	if local {
		if _, err := far(); err != nil {
			<-g.slots
			return unix.ECONNREFUSED
		}
	}
	g.joining.Lock()
	defer g.joining.Unlock()
	port, err := c.connectTo(portOf(g.listener.Addr()))
	if port != 0 {
		g.joined[port] = far
		return err
	}
	<-g.slots
	if local {
		conn, _ := far()
		_ = conn.Close()
	}
	return err
}

func portOf(address net.Addr) int { return int(netip.MustParseAddrPort(address.String()).Port()) }

func (g *gate) accept(ctx context.Context) {
	for ctx.Err() == nil {
		near, err := g.listener.AcceptTCP()
		if err != nil {
			time.Sleep(dialStagger) // Descriptors have run out, or the gate is closing.
			continue
		}
		g.spawn(func() { g.relay(ctx, near) })
	}
}

func (g *gate) relay(ctx context.Context, near *net.TCPConn) {
	defer near.Close()
	g.joining.Lock()
	dial := g.joined[portOf(near.RemoteAddr())]
	delete(g.joined, portOf(near.RemoteAddr()))
	g.joining.Unlock()
	if dial == nil {
		return
	}
	defer func() { <-g.slots }()
	far, err := dial()
	if err != nil {
		g.log.Debug().Err(err).Msg("a listed host does not answer")
		_ = near.SetLinger(0)
		return
	}
	defer far.Close()
	// What the server wrote just before it ended is still delivered.
	defer context.AfterFunc(ctx, func() { _ = far.SetDeadline(time.Now().Add(time.Second)) })()
	var both sync.WaitGroup
	both.Go(func() { carry(far, near) })
	carry(near, far)
	both.Wait()
}

// carry passes on an end as an end and a failure as a reset, so that a cut download does not look whole.
func carry(to, from *net.TCPConn) {
	if _, err := io.Copy(to, from); err != nil {
		_ = errors.Join(to.SetLinger(0), to.Close())
		return
	}
	_ = to.CloseWrite()
}

// dialAny returns the first connection that it gets.
func dialAny(ctx context.Context, routes []netip.AddrPort) (*net.TCPConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	var (
		attempts sync.WaitGroup
		first    sync.Once
		winner   *net.TCPConn
	)
	failures := make(chan error, len(routes))
	failure := context.DeadlineExceeded
	for _, route := range routes {
		attempts.Go(func() {
			conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, route)
			if err != nil {
				failures <- err
				return
			}
			first.Do(func() { winner = conn; cancel() })
			if winner != conn {
				_ = conn.Close()
			}
		})
		select {
		case <-ctx.Done():
		case failure = <-failures:
		case <-time.After(dialStagger):
		}
	}
	attempts.Wait()
	if winner == nil {
		return nil, failure
	}
	return winner, nil
}
