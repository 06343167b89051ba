package telemetry

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/attribute"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config"
)

const maxBackoff = time.Minute

// The messages of OTLP/HTTP in JSON. The SDK's exporter takes records only through its own queue, which drops them.
type (
	otlpText struct {
		Text string `json:"stringValue"`
	}
	otlpAttribute struct {
		Key   string   `json:"key"`
		Value otlpText `json:"value"`
	}
	otlpRecord struct {
		Time       int64           `json:"timeUnixNano,string"`
		Severity   int             `json:"severityNumber"`
		Event      string          `json:"eventName"`
		Body       otlpText        `json:"body"`
		Attributes []otlpAttribute `json:"attributes"`
	}
)

func otlpAttributes(all []attribute.KeyValue) (list []otlpAttribute) {
	for _, a := range all {
		if text := a.Value.AsString(); text != "" {
			list = append(list, otlpAttribute{string(a.Key), otlpText{text}})
		}
	}
	return list
}

func encodeLogs(records []*audit.Record) ([]byte, error) {
	const info, warn = 9, 13
	logs := make([]otlpRecord, len(records))
	for i, r := range records {
		logs[i] = otlpRecord{max(r.Time.UnixNano(), 0), info, "mantlet." + r.Event, otlpText{string(r.Line)}, otlpAttributes(attributes(
			"log.record.uid", r.Hash, "mantlet.audit.ref", r.Ref, "mantlet.principal", r.Principal, "user.name", r.User, "mantlet.server", r.Server,
			"gen_ai.tool.name", r.Tool, "mantlet.verdict", r.Verdict, "mantlet.rule", r.Rule, "mantlet.outcome", r.Outcome))}
		if r.Verdict == "deny" || r.Outcome == "withheld" || r.Event == audit.EventLost {
			logs[i].Severity = warn
		}
	}
	type object = map[string]any
	return json.Marshal(object{"resourceLogs": []object{{
		"resource":  object{"attributes": otlpAttributes(describeProcess("", false).Attributes())},
		"scopeLogs": []object{{"scope": object{"name": "mantlet"}, "logRecords": logs}},
	}}}, jsontext.AllowInvalidUTF8(true))
}

// A LogCollector takes audit records as OTLP logs.
type LogCollector struct {
	Endpoint config.Endpoint
	Log      zerolog.Logger

	failure error // of the last try, which stands until retry
	retry   time.Time
	backoff time.Duration
}

// Post fails unless the records were taken, or never will be.
func (c *LogCollector) Post(ctx context.Context, b audit.Batch) error {
	if c.failure != nil && !b.Final && time.Now().Before(c.retry) {
		return c.failure
	}
	if c.failure == nil {
		c.backoff = 0
	}
	c.failure = c.post(ctx, b.Records)
	c.retry, c.backoff = time.Now().Add(c.backoff), min(2*c.backoff+time.Second, maxBackoff)
	return c.failure
}

func (c *LogCollector) post(ctx context.Context, records []*audit.Record) error {
	ctx, cancel := context.WithTimeout(ctx, exportPatience)
	defer cancel()
	endpoint, err := c.Endpoint.Expand(os.LookupEnv)
	if err != nil {
		return err
	}
	body, err := encodeLogs(records)
	if err != nil {
		return err
	}
	resp, err := postOTLP(ctx, endpoint, "/v1/logs", body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var answer struct {
		PartialSuccess struct {
			Rejected jsontext.Value `json:"rejectedLogRecords"`
		} `json:"partialSuccess"`
	}
	_ = json.UnmarshalRead(io.LimitReader(resp.Body, 64<<10), &answer) // Most answers are empty.
	// OTLP forbids sending bad data again, and it would hold up all later records.
	if resp.StatusCode == http.StatusBadRequest || !slices.Contains([]string{"", "0", `"0"`}, string(answer.PartialSuccess.Rejected)) {
		c.Log.Error().Uint64("first_seq", records[0].Seq).Uint64("last_seq", records[len(records)-1].Seq).
			Msg("the collector rejected some of these audit records, which stay in the state folder")
		return nil
	}
	return refusalOf(resp)
}

func refusalOf(resp *http.Response) error {
	if resp.StatusCode/100 == 2 {
		return nil
	}
	return fmt.Errorf("the collector answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
}
