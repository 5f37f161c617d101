package blueprint

import (
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// carryGPUs reads guest_accelerator. The machine type settles the GPUs, so only their driver is a choice.
func (im *importer) carryGPUs(m *module, p *spec.Pool, shape catalog.Shape) {
	versions := []string{"LATEST", "DEFAULT", "INSTALLATION_DISABLED", "GPU_DRIVER_VERSION_UNSPECIFIED"}
	for _, gpu := range m.input("guest_accelerator").items() {
		im.setAside(gpu, []string{"type", "count", "gpu_driver_installation_config", "gpu_partition_size", "gpu_sharing_config"})
		gpu.get("type").agrees(shape.Accelerator)
		gpu.get("count").agrees(shape.ChipsPerVM)
		installation := gpu.get("gpu_driver_installation_config")
		im.setAside(installation, []string{"gpu_driver_version"})
		switch version := installation.get("gpu_driver_version"); {
		case version.agrees(versions[0]), shape.Kind != catalog.GPU:
		case slices.Contains(versions, version.word()):
			fields(p.Raw).set("config.accelerators", []fields{{
				"acceleratorType": shape.Accelerator, "acceleratorCount": shape.ChipsPerVM, "gpuDriverInstallationConfig": fields{"gpuDriverVersion": version.word()},
			}})
		case version.known():
			version.failf("%q is not one of %s", version.text(), strings.Join(versions, ", "))
		}
	}
}
