// Command trace runs a command against the sandbox that is up, and lists its
// requests, each with its place in the longest chain of round trips.
//
//	go run ./bench/trace [-latency 200ms] slipway --sandbox workload list ...
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/slipway-dev/slipway/internal/config"
	"github.com/slipway-dev/slipway/internal/sandbox"
	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

func main() {
	log.SetFlags(0)
	latency := flag.Duration("latency", 200*time.Millisecond, "the time of a round trip; rounds are right if it is well above the time that client and server work")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: go run ./bench/trace [-latency 200ms] COMMAND...")
	}
	if err := trace(*latency, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func trace(latency time.Duration, args []string) error {
	home, err := config.Env(os.Getenv).Home()
	if err != nil {
		return err
	}
	s, err := sandbox.Open(home)
	if err != nil {
		return err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	t, err := s.Trace(context.Background(), latency, cmd.Run)
	show(t)
	return err
}

func show(t wire.Trace) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROUND\tARRIVED\tSERVER\tSTATUS\tBYTES\tAPI\tREQUEST")
	for i, round := range t.Rounds() {
		r := t.Requests[i]
		accept, _, _ := strings.Cut(r.Accept, ",")
		fmt.Fprintf(table, "%d\t%d ms\t%d ms\t%d\t%d\t%s\t%s %s %s\n",
			round, r.Arrived.Milliseconds(), max(r.Answered-r.Arrived, 0).Milliseconds(), r.Status, r.Bytes, r.API, r.Method, r.URI, accept)
	}
	_ = table.Flush()
	fmt.Printf("Requests: %d. Connections: %d. Round trips in series, apart from connecting: %d.\n", len(t.Requests), t.Connections, t.InSeries())
}
