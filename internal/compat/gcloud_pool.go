package compat

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// PoolArguments applies flags of `gcloud container node-pools create` to a pool that has its type.
func PoolArguments(text string, p *spec.Pool) error {
	r, shape := rawFlags{&p.Raw}, p.Shape()
	flags := nodeFlags(r)
	least := gcloudFlag{set: func(text string) error {
		n, err := strconv.Atoi(text)
		if p.MinNodes = &n; err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		return nil
	}}
	most := gcloudFlag{set: func(text string) error {
		n, err := strconv.Atoi(text)
		switch {
		case err != nil || n < 1:
			return fmt.Errorf("%q is not a whole number of at least 1", text)
		case shape.Kind == catalog.GPU:
			p.Nodes = n
		case n != shape.VMsPerSlice:
			return fmt.Errorf("a pool of %s is one slice, of %d nodes; for more, use --num-slices", shape.Name, shape.VMsPerSlice)
		}
		return nil
	}}
	maps.Copy(flags, gcloudFlags{
		"min-nodes": least, "total-min-nodes": least, "max-nodes": most, "total-max-nodes": most,
		"enable-autoscaling": onOff(func(on bool) {
			if !on {
				p.MinNodes = nil
			} else if p.MinNodes == nil {
				p.MinNodes = new(0)
			}
		}),
		"placement-policy": into(&p.PlacementPolicy),
		"placement-type": {set: func(text string) error {
			compact, err := choose(text, map[string]bool{"COMPACT": true, "UNSPECIFIED": false})
			if !compact || shape.Kind != catalog.TPU || !shape.MultiHost() { // Such a slice always is.
				p.Compact = &compact
			}
			return err
		}},
		"tpu-topology": {set: func(text string) error {
			if text != shape.Topology {
				return fmt.Errorf("%s is not the topology of %s; give it in the type, as in v5p-4x4x8", text, shape.Name)
			}
			return nil
		}},
		"additional-node-network": {set: func(text string) error {
			fields, err := dictFields(text, map[string]string{"network": "network", "subnetwork": "subnetwork"})
			p.AdditionalNetworks = append(p.AdditionalNetworks, spec.Attachment{Network: apijson.Text(fields["network"]), Subnetwork: apijson.Text(fields["subnetwork"])})
			return err
		}},
		"additional-pod-network": r.as("networkConfig.additionalPodNetworkConfigs", func(text string) (any, error) {
			earlier, _ := apijson.Get(p.Raw, "networkConfig.additionalPodNetworkConfigs").([]any)
			fields, err := dictFields(text, map[string]string{"subnetwork": "subnetwork", "pod-ipv4-range": "secondaryPodRange", "max-pods-per-node": "maxPodsPerNode.maxPodsPerNode"})
			return append(earlier, fields), err
		}),
		"labels":                 r.as("config.resourceLabels", anyKeyValues),
		"enable-private-nodes":   r.toggle("networkConfig.enablePrivateNodes"),
		"enable-image-streaming": r.toggle("config.gcfsConfig.enabled"),
		"pod-ipv4-range":         r.text("networkConfig.podRange"),
	})
	err := flags.parse(text)
	r.expandScopes()
	return err
}

// nodeFlags are the flags that a pool's command shares with a cluster's, where they are for the system pool.
func nodeFlags(r rawFlags) gcloudFlags {
	ssds := map[string]string{"count": "localSsdCount"}
	return gcloudFlags{
		"disk-size":                   r.as("config.diskSizeGb", gigabytes),
		"disk-type":                   r.text("config.diskType"),
		"image-type":                  r.text("config.imageType"),
		"service-account":             r.text("config.serviceAccount"),
		"boot-disk-kms-key":           r.text("config.bootDiskKmsKey"),
		"min-cpu-platform":            r.text("config.minCpuPlatform"),
		"threads-per-core":            r.text("config.advancedMachineFeatures.threadsPerCore"),
		"workload-metadata":           r.text("config.workloadMetadataConfig.mode"),
		"max-pods-per-node":           r.text("maxPodsConstraint.maxPodsPerNode"),
		"location-policy":             r.text("autoscaling.locationPolicy"),
		"max-surge-upgrade":           r.text("upgradeSettings.maxSurge"),
		"max-unavailable-upgrade":     r.text("upgradeSettings.maxUnavailable"),
		"scopes":                      r.as("config.oauthScopes", func(text string) (any, error) { return commaList(text), nil }),
		"tags":                        r.as("config.tags", func(text string) (any, error) { return commaList(text), nil }),
		"node-labels":                 r.as("config.labels", anyKeyValues),
		"metadata":                    r.as("config.metadata", anyKeyValues),
		"node-taints":                 r.as("config.taints", taints),
		"max-run-duration":            r.as("config.maxRunDuration", seconds),
		"accelerator":                 r.as("config.accelerators", accelerator),
		"ephemeral-storage-local-ssd": r.dict("config.ephemeralStorageLocalSsdConfig", ssds),
		"local-nvme-ssd-block":        r.dict("config.localNvmeSsdBlockConfig", ssds),
		"enable-gvnic":                r.toggle("config.gvnic.enabled"),
		"shielded-secure-boot":        r.toggle("config.shieldedInstanceConfig.enableSecureBoot"),
		"enable-autorepair":           r.toggle("management.autoRepair"),
		"enable-autoupgrade":          r.toggle("management.autoUpgrade"),
		"node-locations": {set: func(string) error {
			return errors.New("a job cannot span zones, so all machines are in one; give it as --zone")
		}},
	}
}

// expandScopes turns gcloud's aliases into URLs, which depend on the service account.
func (r rawFlags) expandScopes() {
	given, ok := apijson.Get(*r.raw, "config.oauthScopes").([]any)
	if !ok {
		return
	}
	aliases := map[string]string{
		"gke-default":  "devstorage.read_only logging.write monitoring service.management.readonly servicecontrol trace.append",
		"storage-full": "devstorage.full_control", "storage-ro": "devstorage.read_only", "storage-rw": "devstorage.read_write",
		"compute-ro": "compute.readonly", "compute-rw": "compute", "logging-write": "logging.write", "monitoring-write": "monitoring.write",
		"monitoring-read": "monitoring.read", "service-control": "servicecontrol", "service-management": "service.management.readonly",
		"trace": "trace.append", "userinfo-email": "userinfo.email", "sql-admin": "sqlservice.admin",
	}
	if apijson.Get(*r.raw, "config.serviceAccount") != nil {
		aliases["gke-default"] = "cloud-platform userinfo.email"
	}
	urls := []string{}
	for _, scope := range given {
		names := apijson.Text(scope)
		if full, isAlias := aliases[names]; isAlias {
			names = full
		}
		for name := range strings.FieldsSeq(names) {
			if !strings.HasPrefix(name, "https://") {
				name = "https://www.googleapis.com/auth/" + name
			}
			urls = append(urls, name)
		}
	}
	slices.Sort(urls)
	r.put("config.oauthScopes", slices.Compact(urls))
}

func gigabytes(text string) (any, error) {
	number, scale := strings.TrimSuffix(strings.ToUpper(text), "GB"), 1
	if tb, ok := strings.CutSuffix(number, "TB"); ok {
		number, scale = tb, 1024
	}
	n, err := strconv.ParseUint(number, 10, 20)
	if err != nil {
		return nil, fmt.Errorf("%q is not a size such as 200 or 200GB", text)
	}
	return int(n) * scale, nil
}

func seconds(text string) (any, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time such as 3600s", text)
	}
	return fmt.Sprintf("%.0fs", d.Seconds()), nil
}

func taints(text string) (any, error) {
	all := []container.NodeTaint{}
	for _, item := range commaList(text) {
		pair, word, _ := strings.Cut(item, ":")
		key, value, _ := strings.Cut(pair, "=")
		effect, err := choose(word, map[string]string{"NoSchedule": "NO_SCHEDULE", "PreferNoSchedule": "PREFER_NO_SCHEDULE", "NoExecute": "NO_EXECUTE"})
		if err != nil {
			return nil, fmt.Errorf("a taint is KEY=VALUE:EFFECT, and the effect %w", err)
		}
		all = append(all, container.NodeTaint{Key: key, Value: value, Effect: effect})
	}
	return all, nil
}

func accelerator(text string) (any, error) {
	const driver = "gpuDriverInstallationConfig.gpuDriverVersion"
	fields, err := dictFields(text, map[string]string{"type": "acceleratorType", "count": "acceleratorCount", "gpu-driver-version": driver})
	if strings.EqualFold(apijson.Text(apijson.Get(fields, driver)), "disabled") {
		fields = apijson.Merge(fields, apijson.At(driver, "INSTALLATION_DISABLED"))
	}
	return []any{apijson.Merge(apijson.At("acceleratorCount", 1), fields)}, err
}
