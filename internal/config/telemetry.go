package config

import "strconv"

// Metrics says who may read the metrics of `mantlet serve`.
type Metrics struct {
	Listen string   // host:port that serves /metrics alone, to anyone; empty when not set
	Groups []string // with auth, those who may read /metrics beside /mcp
}

// OpenTo reports whether a principal in groups may read the metrics.
func (m Metrics) OpenTo(groups []string) bool { return overlap(m.Groups, groups) }

// Traces names an OTLP/HTTP collector.
type Traces struct {
	Endpoint
	Sample  *float64 // the share of requests with no traceparent that are traced; nil when not set
	Service string   // empty when not set
}

func (d *decoder) metrics(e entry) (m Metrics) {
	d.fields(e, fields{
		"groups": func(e entry) { m.Groups = d.groups(e) },
		"listen": func(e entry) { m.Listen = d.hostPort(e) },
	})
	return m
}

func (d *decoder) traces(e entry) *Traces {
	t := &Traces{}
	present := d.endpoint(e, &t.Endpoint, fields{
		"service": func(e entry) { t.Service = d.literal(e) },
		"sample": func(e entry) {
			t.Sample = new(scalar(d, e, "write a share from 0 to 1, such as 0.1", func(s string) (float64, bool) {
				share, err := strconv.ParseFloat(s, 64)
				return share, err == nil && share >= 0 && share <= 1
			}))
		},
	})
	d.require(e, present, "write it like {url: http://localhost:4318}", "url")
	return t
}

func (d *decoder) auditCollector(e entry) (collector Endpoint) {
	present := d.endpoint(e, &collector, fields{})
	d.require(e, present, "write it like {url: https://collector.example.com:4318}", "url")
	return collector
}
