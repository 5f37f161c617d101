//go:build !linux

package main

import (
	"context"
	"errors"
)

var errNoNamespace = errors.New("a rival runs only in a network namespace, which needs Linux; unset XPK and GCLUSTER")

func rerunWithoutNetwork(context.Context, string) error { return errNoNamespace }
func openLoopback() error                               { return errNoNamespace }
func uncache(string) error                              { return nil }
