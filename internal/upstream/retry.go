package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
)

// An httpError is a server's answer with a status that is no success.
type httpError struct {
	error
	status int
	wait   time.Duration // from Retry-After
}

func failedWith(resp *http.Response) error {
	e := &httpError{statusError(resp), resp.StatusCode, retryAfter(resp)}
	if e.wait > 0 {
		e.error = fmt.Errorf("%w, and asks to be tried again in %v", e.error, e.wait.Round(time.Second))
	}
	return e
}

// mayPass reports whether an HTTP status says that the server cannot answer just now.
func mayPass(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// retryAfter reads both forms of RFC 9110, section 10.2.3. It returns 0 if the server asks for no wait.
func retryAfter(resp *http.Response) time.Duration {
	if !mayPass(resp.StatusCode) {
		return 0
	}
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// Busy reports whether err is an HTTP server's word that it cannot answer just now.
func Busy(err error) bool {
	e, ok := errors.AsType[*httpError](err)
	return ok && mayPass(e.status)
}

// Refused reports whether err is a refusal that waiting a moment will not end.
func Refused(err error) bool {
	e, ok := errors.AsType[*httpError](err)
	return ok && !mayPass(e.status) || needsLogin(err)
}

// RetryAfter returns how long the server that failed with err has asked to be left alone, or 0.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*httpError](err); ok {
		return e.wait
	}
	return 0
}

// Backoff returns the pause after so many failures in a row, of which err was the last.
func Backoff(failures int, err error) time.Duration {
	return max(min(firstBackoff<<min(failures-1, 16), maxBackoff), RetryAfter(err))
}

// patiently is authorized, sent again after a short Retry-After. A request that was judged never is: a
// gateway may have given up on it while it ran.
func (r remote) patiently(ctx context.Context, judged bool, method, target string, header http.Header, body []byte) (*http.Response, error) {
	for sends := 1; ; sends++ {
		resp, err := r.authorized(ctx, judged, method, target, header, body)
		if err != nil || judged || retryAfter(resp) == 0 {
			return resp, err
		}
		resp.Body.Close()
		err = failedWith(resp)
		if wait := RetryAfter(err); sends == MaxSends || wait > maxBackoff || !sleep.For(ctx, wait) {
			return nil, err
		}
	}
}
