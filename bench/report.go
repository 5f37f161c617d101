package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"text/tabwriter"
	"time"
)

// cost is what a process took. In JSON, times are nanoseconds.
type cost struct {
	Wall      time.Duration `json:"wall"`
	CPU       time.Duration `json:"cpu"`
	PeakBytes int64         `json:"peak_bytes"`
}

// row is slipway's figures for one piece of work. What was not measured is zero.
type row struct {
	Table string `json:"table"`
	Work  string `json:"work"`
	cost
	Requests     int                      `json:"requests"`
	Writes       int                      `json:"writes"`
	Connections  int                      `json:"connections"`
	InSeries     int                      `json:"in_series,omitempty"`
	Floor        time.Duration            `json:"floor,omitempty"`
	CriticalPath time.Duration            `json:"critical_path,omitempty"`
	Starts       map[string]time.Duration `json:"starts,omitempty"`
	Others       map[tool]cost            `json:"others,omitempty"`
}

type rows []*row

func (all rows) find(table, work string) *row {
	if i := slices.IndexFunc(all, func(r *row) bool { return r.Table == table && r.Work == work }); i >= 0 {
		return all[i]
	}
	return nil
}

type report struct {
	mu      sync.Mutex
	Rows    rows      `json:"rows"`
	Targets []verdict `json:"targets"`
}

func (r *report) add(one *row) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Rows = append(r.Rows, one)
}

func (r *report) find(table, work string) *row {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Rows.find(table, work)
}

func (r *report) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, table := range []string{offline, small, far, tenth, large, crowded, slow} {
		header := table + "\tTIME\tCPU\tMEMORY\tREQUESTS\tCONNECTIONS\tIN SERIES\tFLOOR\tKUBECTL\tXPK\tGCLUSTER\n"
		for _, one := range r.Rows {
			if one.Table != table {
				continue
			}
			fmt.Fprintf(w, "%s%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", header, one.Work, span(one.Wall), span(one.CPU), megabytes(one.PeakBytes),
				count(one.Requests), count(one.Connections), count(one.InSeries), span(max(one.Floor, one.CriticalPath, one.ownStart())),
				one.Others[kubectl].brief(), one.Others[xpk].brief(), one.Others[gcluster].brief())
			header = ""
		}
		if header == "" {
			fmt.Fprintln(w)
		}
	}
	fmt.Fprintln(w, "WORK\tTARGET\tMEASURED\tRESULT")
	for _, v := range r.Targets {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", v.Work, v.Target, v.Measured, v.Result)
	}
	return w.Flush()
}

const absent = "-"

func (c cost) brief() string {
	if c.Wall == 0 {
		return absent
	}
	return span(c.Wall) + ", " + megabytes(c.PeakBytes)
}

func span(d time.Duration) string {
	switch {
	case d == 0:
		return absent
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

const megabyte = 1e6

func megabytes(n int64) string {
	if n == 0 {
		return absent
	}
	return fmt.Sprintf("%.0f MB", float64(n)/megabyte)
}

func count(n int) string {
	if n == 0 {
		return absent
	}
	return strconv.Itoa(n)
}
