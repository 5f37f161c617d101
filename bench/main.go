// Command bench times slipway's commands as whole processes, on a sandbox of its own.
//
//	go run ./bench [-runs N]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"text/tabwriter"
)

func main() {
	runs := flag.Int("runs", 5, "how many times to run each command that can be repeated")
	flag.Parse()
	log.SetFlags(0)
	if err := benchmark(max(*runs, 1)); err != nil {
		log.Fatal(err)
	}
}

func benchmark(runs int) error {
	b, err := newBench()
	if err != nil {
		return err
	}
	defer b.close()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "WORK\tMEDIAN\tPEAK MEMORY\tRUNS")
	for _, w := range everydayWork() {
		log.Print(w.name)
		r, err := b.measure(w, runs)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Fprintf(table, "%s\t%.3f s\t%d MB\t%d\n", w.name, r.median.Seconds(), r.peakBytes>>20, r.runs)
	}
	return nil
}
