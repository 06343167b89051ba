package telemetry

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/outbound"
)

const exportPatience = 10 * time.Second

// A queue is the SDK's batcher, with a count of the spans that are lost, which the SDK keeps to itself.
type queue struct {
	sdktrace.SpanProcessor
	room   atomic.Int64
	traces atomic.Pointer[config.Traces] // nil to use the collector of the OTEL_* variables
	tracer *Tracer
}

func newQueue(t *Tracer, withEnv bool) *queue {
	size, delay := 8192, 1000
	var options []sdktrace.BatchSpanProcessorOption
	if withEnv {
		size, delay = positive("OTEL_BSP_MAX_QUEUE_SIZE", size), positive("OTEL_BSP_SCHEDULE_DELAY", delay)
	} else {
		options = append(options, sdktrace.WithMaxExportBatchSize(512), sdktrace.WithExportTimeout(0))
	}
	options = append(options, sdktrace.WithMaxQueueSize(size), sdktrace.WithBatchTimeout(time.Duration(delay)*time.Millisecond))
	q := &queue{tracer: t}
	q.room.Store(int64(size))
	q.SpanProcessor = sdktrace.NewBatchSpanProcessor(&exporter{queue: q}, options...)
	return q
}

// An intake queues spans with its resource. The provider's own always has OTEL_RESOURCE_ATTRIBUTES mixed in.
type intake struct {
	*queue
	resource *resource.Resource
}

type describedSpan struct {
	sdktrace.ReadOnlySpan
	resource *resource.Resource
}

func (s describedSpan) Resource() *resource.Resource { return s.resource }

func (in intake) OnEnd(span sdktrace.ReadOnlySpan) {
	if in.room.Add(-1) < 0 {
		in.room.Add(1)
		in.tracer.dropped.Add(1)
		return
	}
	in.queue.OnEnd(describedSpan{span, in.resource})
}

// An exporter hands each batch to the SDK's exporter for the config's collector, or else for that of the variables.
// Only the batcher's goroutine uses it.
type exporter struct {
	queue   *queue
	failing bool // it has said so in the log
}

func (x *exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	t := x.queue.tracer
	x.queue.room.Add(int64(len(spans)))
	err := x.send(ctx, spans)
	if err != nil {
		t.dropped.Add(int64(len(spans)))
	}
	if err != nil && !x.failing {
		// A collector's own words, over HTTP or gRPC, may repeat the key that it was sent.
		reason, _, _ := strings.Cut(outbound.WithoutURL(err).Error(), "body: ")
		reason, _, _ = strings.Cut(reason, "desc = ")
		t.Log.Warn().Str("reason", t.Mask(strings.TrimRight(reason, " (:"))).Msg("spans are dropped; a collector's OTLP/HTTP port is usually 4318, and its gRPC port 4317")
	}
	x.failing = err != nil
	return nil
}

func (*exporter) Shutdown(context.Context) error { return nil }

func (x *exporter) send(ctx context.Context, spans []sdktrace.ReadOnlySpan) (err error) {
	defer contain.Panic(&x.queue.tracer.Log, contain.As(&err))
	traces := x.queue.traces.Load()
	if traces == nil {
		return x.queue.tracer.env.Load().exporter.ExportSpans(ctx, spans)
	}
	otlp, err := otlptracehttp.New(ctx,
		otlptracehttp.WithHTTPClient(&http.Client{Transport: collector{traces}, Timeout: exportPatience}),
		otlptracehttp.WithEncoding(otlptracehttp.EncodingJSON), otlptracehttp.WithCompression(otlptracehttp.NoCompression),
		otlptracehttp.WithEndpointURL("https://collector.invalid"), otlptracehttp.WithRetry(otlptracehttp.RetryConfig{}))
	if err != nil {
		return err
	}
	return otlp.ExportSpans(ctx, spans)
}

var hexIDs = lazyregexp.New(`Id":"[0-9A-F]+"`)

// A collector posts the SDK's body, and nothing else of its request, to the config's `traces`.
// The SDK would drop the URL's query and password, and follow a redirect with the headers.
type collector struct{ traces *config.Traces }

func (c collector) RoundTrip(export *http.Request) (*http.Response, error) {
	defer export.Body.Close()
	endpoint, err := c.traces.Expand(os.LookupEnv)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(export.Body)
	if err != nil {
		return nil, err
	}
	// The SDK writes ids in capitals, which a back end that keeps them as text would not match with a traceparent's.
	body = hexIDs().ReplaceAllFunc(body, func(member []byte) []byte { return append([]byte("Id"), bytes.ToLower(member[len("Id"):])...) })
	resp, err := postOTLP(export.Context(), endpoint, "/v1/traces", body)
	if err != nil {
		return nil, err
	}
	if err := refusalOf(resp); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

// postOTLP adds path to a URL that has none.
func postOTLP(ctx context.Context, to config.Endpoint, path string, body []byte) (*http.Response, error) {
	req, err := outbound.NewPost(ctx, to.URL, to.Headers, body)
	if err != nil {
		return nil, err
	}
	if req.URL.Path == "" || req.URL.Path == "/" {
		req.URL.Path = path
	}
	return outbound.Do(req)
}
