package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// maxHistory is the helm command's default.
const maxHistory = 10

// Options say how to change a release.
type Options struct {
	// Rollout is the wait for hooks and, unless NoWait, for the release's objects.
	Rollout kube.Rollout
	NoWait  bool
	// Keep spares an object that Helm would delete.
	Keep func(*unstructured.Unstructured) bool

	uninstalling bool
}

// Install makes a release that has no good revision. Its namespace and CRDs must be there.
// A failure uninstalls it again; an interruption leaves it for the next run to recover.
func (r Release) Install(ctx context.Context, c *kube.Client, h History, o Options) error {
	return r.change(ctx, c, h, o, func(cfg *action.Configuration) error {
		loaded, err := r.Chart.load()
		if err != nil {
			return err
		}
		install := action.NewInstall(cfg)
		install.ReleaseName, install.Namespace, install.Labels = r.Name, r.Namespace, r.Labels
		install.Replace, install.SkipCRDs, install.ForceConflicts = true, true, true
		// The API server checks fields itself; Helm's check would first download its whole schema.
		install.DisableOpenAPIValidation = true
		install.WaitStrategy, install.Timeout = helmkube.StatusWatcherStrategy, o.Rollout.Timeout
		stored, err := install.RunWithContext(ctx, loaded, r.Values)
		if err == nil || stored == nil || ctx.Err() != nil {
			return err
		}
		plan.Waitf(ctx, "removing the failed release")
		// Delete hooks expect a release that works, and would hang on one that never did.
		if undo := r.uninstall(cfg, o, false); undo != nil {
			return fmt.Errorf("%w\nIt could not be uninstalled: %w", err, undo)
		}
		return fmt.Errorf("%w\nThe release was uninstalled", err)
	})
}

// Upgrade makes a new revision of a release that has a good one. A failure rolls back to that one.
func (r Release) Upgrade(ctx context.Context, c *kube.Client, h History, o Options) error {
	return r.change(ctx, c, h, o, func(cfg *action.Configuration) error {
		loaded, err := r.Chart.load()
		if err != nil {
			return err
		}
		upgrade := action.NewUpgrade(cfg)
		upgrade.Namespace, upgrade.Labels, upgrade.MaxHistory = r.Namespace, r.Labels, maxHistory
		upgrade.ResetValues, upgrade.DisableOpenAPIValidation = true, true
		upgrade.ServerSideApply, upgrade.ForceConflicts = "true", true
		upgrade.WaitStrategy, upgrade.Timeout = helmkube.StatusWatcherStrategy, o.Rollout.Timeout
		_, err = upgrade.RunWithContext(ctx, r.Name, loaded, r.Values)
		if err == nil || ctx.Err() != nil {
			return err
		}
		last, unknown := revisions(ctx, c, r.Namespace, "name="+r.Name)
		if unknown != nil || len(last) == 0 || last[0].Number == h.Last.Number {
			return errors.Join(err, unknown)
		}
		plan.Waitf(ctx, "rolling back to revision %d", h.Good.Number)
		rollback := action.NewRollback(cfg)
		rollback.Version, rollback.MaxHistory = h.Good.Number, maxHistory
		rollback.ServerSideApply, rollback.ForceConflicts = "true", true
		rollback.WaitStrategy, rollback.Timeout = helmkube.StatusWatcherStrategy, o.Rollout.Timeout
		if undo := rollback.Run(r.Name); undo != nil {
			return fmt.Errorf("%w\nRolling back to revision %d failed too: %w", err, h.Good.Number, undo)
		}
		return fmt.Errorf("%w\nThe release was rolled back to revision %d", err, h.Good.Number)
	})
}

// change runs do once the release is in a state that Helm will go on from.
func (r Release) change(ctx context.Context, c *kube.Client, h History, o Options, do func(*action.Configuration) error) error {
	cfg, err := writer(ctx, c, r.Namespace, o)
	if err == nil {
		err = h.recover(cfg)
	}
	if err == nil {
		err = do(cfg)
	}
	secrets := r.Values.Secrets()
	if h.Good != nil {
		secrets = slices.Concat(secrets, h.Good.Values.Secrets())
	}
	return kube.Redact(err, secrets)
}

// recover marks an operation that never ended as failed. Until then Helm refuses to start another.
func (h History) recover(cfg *action.Configuration) error {
	if h.Last == nil || h.Settled() {
		return nil
	}
	stored, err := h.Last.get(cfg)
	if err != nil || !stored.Info.Status.IsPending() && stored.Info.Status != common.StatusUninstalling {
		return err
	}
	stored.SetStatus(common.StatusFailed, "Interrupted while "+h.Last.Status)
	return cfg.Releases.Update(stored)
}

// Uninstall removes a release and its history.
func (r Ref) Uninstall(ctx context.Context, c *kube.Client, h History, o Options) error {
	o.uninstalling = true
	cfg, err := writer(ctx, c, r.Namespace, o)
	if err != nil {
		return err
	}
	return kube.Redact(r.uninstall(cfg, o, h.Good != nil), h.Last.Values.Secrets())
}

func (r Ref) uninstall(cfg *action.Configuration, o Options, hooks bool) error {
	uninstall := action.NewUninstall(cfg)
	uninstall.IgnoreNotFound, uninstall.DisableHooks, uninstall.DeletionPropagation = true, !hooks, "background"
	uninstall.WaitStrategy, uninstall.Timeout = helmkube.StatusWatcherStrategy, o.Rollout.Timeout
	_, err := uninstall.Run(r.Name)
	return err
}
