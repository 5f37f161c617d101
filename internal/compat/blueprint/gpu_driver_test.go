package blueprint

import (
	"fmt"
	"regexp"
	"testing"
)

// F24: a blueprint's choice of GPU driver is carried over, and a misspelt one is refused.
func TestTheGPUDriverIsCarriedOrRefused(t *testing.T) {
	for setting, want := range map[string]string{
		"": `^map\[\] \[\]$`,
		"gpu_driver_installation_config: {gpu_driver_version: LATEST}":  `^map\[\] \[\]$`,
		"gpu_driver_installation_config: {gpu_driver_version: DEFAULT}": `acceleratorCount:1 acceleratorType:nvidia-l4 .*gpuDriverVersion:DEFAULT.* \[\]$`,
		"gpu_driver_installation_config: {gpu_driver_version: LATSET}":  `gpu_driver_version: "LATSET" is not one of LATEST, `,
		"gpu_driver_installation_config: {gpu_driver_verison: LATEST}":  `unknown key; did you mean "gpu_driver_version"`,
		"gpu_driver_instalation_config: {gpu_driver_version: LATEST}":   `unknown key; did you mean "gpu_driver_installation_config"`,
	} {
		result, err := Import(Input{Blueprint: small(t, "", pool("machine_type: g2-standard-12, guest_accelerator: [{type: nvidia-l4, count: 1, "+setting+"}]"))})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(result.Cluster.Pools[0].Raw, paths(result))
		}
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: got %s, want %s", setting, got, want)
		}
	}
}
