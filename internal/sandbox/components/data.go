package components

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// dataFormat is part of the cache's key. Raise it when gatherData's result changes.
const dataFormat = 1

const (
	googleAPIModule  = "google.golang.org/api"
	autoscalerModule = "k8s.io/autoscaler/cluster-autoscaler/apis"
)

func gatherData(ctx context.Context, work string, out Set, documents []string) error {
	if err := checkGo(ctx, work); err != nil {
		return err
	}
	for _, r := range Releases() {
		source, err := r.pins.download(ctx, work, r.module())
		if err != nil {
			return err
		}
		manifest, err := r.render(source)
		if err != nil {
			return fmt.Errorf("render the %s manifest: %w", r.Name, err)
		}
		if err := os.WriteFile(out.Manifest(r), manifest, 0o644); err != nil {
			return err
		}
	}

	source, err := kubernetesPins.download(ctx, work, autoscalerModule)
	if err != nil {
		return err
	}
	crd := filepath.Join(source, "config", "crd", "autoscaling.x-k8s.io_provisioningrequests.yaml")
	if err := copyFile(crd, out.ProvisioningRequestCRD()); err != nil {
		return err
	}

	if source, err = googleAPIPins.download(ctx, work, googleAPIModule); err != nil {
		return err
	}
	for _, name := range documents {
		if err := copyFile(filepath.Join(source, name), filepath.Join(out.DiscoveryDir(), name)); err != nil {
			return err
		}
	}
	return nil
}

// download returns the folder of a pinned module in Go's module cache.
func (p pins) download(ctx context.Context, work, module string) (string, error) {
	dir, err := p.unpack(work)
	if err != nil {
		return "", err
	}
	output, err := runGo(ctx, dir, func(string) bool { return false }, "mod", "download", "-json", module+"@"+p.version(module))
	var result struct{ Dir, Error string }
	decodeErr := json.Unmarshal(output, &result)
	switch {
	case result.Error != "":
		err = errors.New(result.Error)
	case err == nil:
		err = decodeErr
	}
	if err != nil {
		return "", fmt.Errorf("download %s: %w", module, err)
	}
	return result.Dir, nil
}

// render makes the release manifest as upstream's Makefile does: config/default
// through kustomize, with the release's image in place of the staging one.
func (r Release) render(source string) ([]byte, error) {
	// Kustomize warns on stderr of the deprecated fields that upstream uses,
	// unless they have been renamed as "kustomize edit fix" would.
	files := upgradedKustomizations{filesys.MakeFsOnDisk()}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy // the order of "kustomize build"
	objects, err := krusty.MakeKustomizer(options).Run(files, filepath.Join(source, "config", "default"))
	if err != nil {
		return nil, err
	}
	manifest, err := objects.AsYaml()
	if err != nil {
		return nil, err
	}
	staging := regexp.MustCompile(`\S+/k8s-staging-images/` + r.Name + `/` + r.Name + `:\S+`)
	if !staging.Match(manifest) {
		return nil, errors.New("it has no controller image")
	}
	return staging.ReplaceAllLiteral(manifest, []byte(r.Image(r.Built()))), nil
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, data, 0o644))
}

type upgradedKustomizations struct{ filesys.FileSystem }

func (u upgradedKustomizations) ReadFile(path string) ([]byte, error) {
	data, err := u.FileSystem.ReadFile(path)
	if err != nil || filepath.Base(path) != "kustomization.yaml" {
		return data, err
	}
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, err
	}
	k.FixKustomization()
	if err := k.FixKustomizationPreMarshalling(u.FileSystem); err != nil {
		return nil, err
	}
	return json.Marshal(k)
}
