//go:build linux

package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A metric is a column's heading, with its unit.
type metric string

const (
	start      metric = "Start, ms"
	load       metric = "Start and first call, ms"
	listing    metric = "Tool list, ms"
	latency    metric = "Small call, µs"
	cpu        metric = "CPU a call, µs"
	throughput metric = "Calls a second"
	result     metric = "Large result, ms"
	resident   metric = "Memory, MiB"
	peak       metric = "Peak memory, MiB"
	watches    metric = "Inotify watches"
	replayTime metric = "Replay, ms"
	replayPeak metric = "Its peak memory, MiB"
)

// A sample is what one round measured of one row.
type sample map[metric]float64

// A table prints its rows under columns, or else its pairs.
type table struct {
	title   string
	brief   bool // its workloads get half the time, as it has many rows
	rows    []*row
	columns []metric
	pairs   []comparison
}

// A comparison is one metric at two sizes.
type comparison struct {
	label          string
	metric         metric
	usual, tenfold *row
}

func (t table) print(out io.Writer) {
	line := func(cells ...string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | ")) }
	head := func(cells ...string) {
		fmt.Fprintf(out, "### %s\n\n", t.title)
		line(cells...)
		fmt.Fprintf(out, "%s|\n", strings.Repeat("|---", len(cells)))
	}
	across := func(first string, cell func(metric) string) []string {
		cells := []string{first}
		for _, m := range t.columns {
			cells = append(cells, cell(m))
		}
		return cells
	}
	defer fmt.Fprintln(out)

	if t.pairs == nil {
		head(across("", func(m metric) string { return string(m) })...)
		for _, r := range t.rows {
			line(across(r.name, r.cell)...)
		}
		return
	}
	// Pairs with no label get no column for it.
	from := 0
	if t.pairs[0].label == "" {
		from = 1
	}
	head([]string{"Usual size", "", "At the usual size", "At ten times it", "Growth"}[from:]...)
	for _, c := range t.pairs {
		if c.usual.has(c.metric) || c.tenfold.has(c.metric) {
			line([]string{c.label, string(c.metric), c.usual.cell(c.metric), c.tenfold.cell(c.metric), ratio(c.tenfold, c.usual, c.metric)}[from:]...)
		}
	}
}

func (r *row) cell(m metric) string {
	switch {
	case !r.has(m):
		return ""
	case r.floor == nil || !r.floor.has(m) || m == load || m == peak || m == resident || m == watches:
		return figure(r.median(m))
	}
	return fmt.Sprintf("%s (%s)", figure(r.median(m)), ratio(r, r.floor, m))
}

func ratio(r, to *row, m metric) string {
	if !r.has(m) || !to.has(m) {
		return ""
	}
	return figure(r.median(m)/to.median(m)) + "×"
}

func (r *row) has(m metric) (measured bool) {
	if r.samples != nil {
		_, measured = r.samples[0][m]
	}
	return measured
}

func (r *row) median(m metric) float64 {
	var values []float64
	for _, s := range r.samples {
		values = append(values, s[m])
	}
	return median(values)
}

// median takes the lower of two, so that it is a value that was measured.
func median[T ~int64 | ~float64](values []T) T {
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}

// figure writes three significant digits.
func figure(v float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", v), 64) // it reads what %g writes
	if rounded < 1000 || math.IsInf(v, 0) || math.IsNaN(v) {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return fmt.Sprintf("%d,%03d", int(rounded)/1000, int(rounded)%1000)
}
