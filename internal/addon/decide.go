package addon

import (
	"cmp"
	"fmt"

	"github.com/slipway-dev/slipway/internal/spec"
)

// decision is what to do about a controller.
type decision struct {
	// install is the release to apply. It is empty if what is there stays.
	install string
	// pinned says that the user chose that release, now or before.
	pinned bool
	// risk is why the user must confirm the install.
	risk string
	// note is why what is there stays.
	note string
}

// decide weighs what is installed against the version asked for, which may be empty.
func (c controller) decide(found installed, asked string) (decision, error) {
	if found.owner != "" || found.deployment != nil && found.version == "" {
		return c.leave(found, asked)
	}
	have, unfinished := found.version, found.record.interrupted() && !older(found.record.Version, found.version)
	if unfinished || found.record != nil && found.deployment == nil {
		// The CRDs may be of this release although the Deployment is not.
		have, unfinished = found.record.Version, true
	}
	target := cmp.Or(asked, c.Default)
	if found.record != nil && found.record.Pinned && asked == "" && !c.tooOld(have) && older(have, target) {
		target = have
	}
	switch {
	case asked != "" && older(asked, have):
		return decision{}, spec.Invalidf("the cluster has %s %s, and going back to %s could lose its objects; ask for %[2]s or newer, or for no version", c.Name, have, asked)
	case unfinished && older(target, have):
		return decision{install: have}, nil
	case unfinished, found.deployment == nil:
		return decision{install: target}, nil
	case have == target:
		return decision{}, nil
	case older(target, have):
		return decision{note: fmt.Sprintf("%s %s is newer than the default, %s, and stays", c.Name, have, target)}, nil
	case found.record != nil:
		return decision{install: target}, nil
	case asked == "" && sameLine(have, target):
		return c.stays(have), nil
	}
	risk := fmt.Sprintf("takes over a %s that slipway did not install", c.Name)
	if !c.tooOld(have) {
		risk += fmt.Sprintf("; --%s-version %s keeps it as it is", c.key, have)
	}
	return decision{install: target, risk: risk}, nil
}

// stays keeps a usable release that someone else installed from plain manifests.
func (c controller) stays(have string) decision {
	return decision{note: fmt.Sprintf("%s %s was not installed by slipway, and stays; --%s-version %s, or %[3]s.version in a cluster file, upgrades it", c.Name, have, c.key, c.Default)}
}

// leave decides about an install that slipway must not write to.
func (c controller) leave(found installed, asked string) (decision, error) {
	what, owner := c.Name+" "+found.version, found.owner
	if found.version == "" {
		what = fmt.Sprintf("%s (image %s)", c.Name, manager(found.deployment).Image)
		owner = cmp.Or(owner, "whoever chose that image")
	}
	switch {
	case found.version != "" && c.tooOld(found.version):
		return decision{}, spec.Invalidf("%s is too old to use, and is managed by %s, which must upgrade it; slipway works with %s", what, owner, c.Range())
	case asked != "" && asked != found.version:
		return decision{}, spec.Invalidf("%s is managed by %s, which must be the one to move it to %s; or ask for no version", what, owner, asked)
	}
	return decision{note: fmt.Sprintf("%s is managed by %s, and is left as it is", what, owner)}, nil
}
