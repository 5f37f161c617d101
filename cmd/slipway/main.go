// Command slipway takes a GKE cluster from nothing to running queued training jobs.
package main

import (
	"os"

	"github.com/slipway-dev/slipway/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
