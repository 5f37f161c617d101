// Command stand leaves a generated cluster standing in a sandbox of its own, for profiling.
//
//	go run ./bench/stand [-size tenth|large] FOLDER
//	. FOLDER/env
//	slipway sandbox down
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/slipway-dev/slipway/bench/generate"
	"github.com/slipway-dev/slipway/bench/site"
	"github.com/slipway-dev/slipway/internal/sandbox"
)

func main() {
	log.SetFlags(0)
	name := flag.String("size", "large", "tenth or large")
	flag.Parse()
	size, ok := map[string]generate.Size{"tenth": generate.Tenth, "large": generate.Large}[*name]
	if !ok || flag.NArg() != 1 {
		log.Fatal("usage: go run ./bench/stand [-size tenth|large] FOLDER")
	}
	if err := stand(size, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func stand(size generate.Size, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if used, _ := os.ReadDir(dir); len(used) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder", dir)
	}
	if err := site.Build(ctx, dir, "cmd/slipway"); err != nil {
		return err
	}
	s, err := site.Up(ctx, filepath.Join(dir, "slipway"), dir)
	if err != nil {
		return err
	}
	sample, err := s.Generate(ctx, size)
	if err != nil {
		return errors.Join(err, s.Down())
	}
	vars := map[string]string{"TEAM": sample.Namespace, "WAITING": sample.Waiting, "RUNNING": sample.Running, "SUCCEEDED": sample.Succeeded}
	maps.Copy(vars, s.Vars)
	env := filepath.Join(dir, "env")
	log.Printf("Cluster %s stands in %s, as %s describes it. Aim a shell at it with: . %s", site.Cluster, site.Zone, filepath.Join(dir, site.File), env)
	log.Print("$WAITING, $RUNNING and $SUCCEEDED then name jobs in namespace $TEAM, and `slipway sandbox down` ends it.")
	return os.WriteFile(env, []byte(sandbox.Exports(vars)), 0o600)
}
