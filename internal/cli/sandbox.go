package cli

import (
	"context"
	"errors"
)

// aimAtSandbox serves --sandbox: it lays the running sandbox's variables over a.env (see config.Env.With).
func (a *app) aimAtSandbox(context.Context) error { return errors.New("no sandbox is up") }
