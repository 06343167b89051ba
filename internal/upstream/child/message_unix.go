//go:build linux || darwin

package child

import (
	"io"
	"strconv"
	"strings"
)

// Mantlet sends the supervisor one message, the launch, over a pipe, so that no
// secret shows in the supervisor's arguments and no variable steers it. The supervisor
// answers with two numbers: the errno of the start, then the wait status.

const numberWidth = 10

type launch struct {
	Resolved
	extra int // how many descriptors follow the standard streams
}

func writeNumber(w io.Writer, n int) error {
	s := strconv.Itoa(n)
	_, err := io.WriteString(w, strings.Repeat("0", numberWidth-len(s))+s)
	return err
}

func readNumber(r io.Reader) (int, error) {
	var b [numberWidth]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return 0, err
	}
	return strconv.Atoi(string(b[:]))
}

func writeLaunch(w io.Writer, l launch) error {
	if err := writeNumber(w, l.extra); err != nil {
		return err
	}
	for _, list := range [][]string{{l.Path}, {l.Dir}, l.Argv, l.Env} {
		var b strings.Builder
		for _, s := range list {
			b.WriteString(s + "\x00")
		}
		if err := writeNumber(w, b.Len()); err != nil {
			return err
		}
		// An empty list ends the message, and the supervisor may be gone by then.
		if b.Len() == 0 {
			continue
		}
		if _, err := io.WriteString(w, b.String()); err != nil {
			return err
		}
	}
	return nil
}

func readLaunch(r io.Reader) (launch, error) {
	extra, err := readNumber(r)
	if err != nil {
		return launch{}, err
	}
	var lists [4][]string
	for i := range lists {
		size, err := readNumber(r)
		if err != nil {
			return launch{}, err
		}
		b := make([]byte, size)
		if _, err := io.ReadFull(r, b); err != nil {
			return launch{}, err
		}
		terminated := strings.Split(string(b), "\x00")
		lists[i] = terminated[:len(terminated)-1]
	}
	return launch{Resolved{Path: lists[0][0], Dir: lists[1][0], Argv: lists[2], Env: lists[3]}, extra}, nil
}
