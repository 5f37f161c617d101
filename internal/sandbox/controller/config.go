package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/sandbox/components"
	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
)

// Files in an instance's folder.
const (
	configFile     = "config.json"
	kubeconfigFile = "kubeconfig"
	certDir        = "certs"
)

// defaultCertDir is where both controllers look for their certificate in a pod.
const defaultCertDir = "/tmp/k8s-webhook-server/serving-certs"

// section is a part of a controller's configuration. It stays untyped so that
// the controller itself judges every field, the unknown ones too.
type section map[string]any

// at returns the section under key, adding it if need be.
func (s section) at(key string) section {
	child, ok := s[key].(map[string]any)
	if !ok {
		child = map[string]any{}
		s[key] = child
	}
	return child
}

// text returns the string under key, which becomes fallback if there is none.
func (s section) text(key, fallback string) string {
	value, _ := s[key].(string)
	value = cmp.Or(value, fallback)
	s[key] = value
	return value
}

func (s section) port(key string, fallback int32) int32 {
	if value, ok := s[key].(float64); ok {
		return int32(value)
	}
	return fallback
}

// flag returns the value that a Go program would take for a flag in args.
func flag(args []string, name string) (value string) {
	for i, arg := range args {
		key, inline, hasValue := strings.Cut(arg, "=")
		switch {
		case key != "-"+name && key != "--"+name:
		case hasValue:
			value = inline
		case i+1 < len(args):
			value = args[i+1]
		}
	}
	return value
}

// prepare gives the instance its credentials, arguments and configuration: the
// pod's own, with every port and path moved to where it may be on this machine.
func (in *instance) prepare(ctx context.Context, release components.Release) error {
	if err := os.Mkdir(in.path(certDir), 0o700); err != nil {
		return err
	}
	if err := in.writeKubeconfig(ctx); err != nil {
		return err
	}
	in.args = slices.Clone(in.container.Args)
	if len(in.container.Command) > 1 {
		in.args = slices.Concat(in.container.Command[1:], in.args)
	}
	config, err := in.readConfig(ctx)
	if err != nil {
		return err
	}
	in.args = append(in.args, "--config="+configFile, "--kubeconfig="+kubeconfigFile)
	healthPort, err := loopback.Reserve(ctx)
	if err != nil {
		return err
	}
	in.health = loopback.Address(healthPort)
	adapt := in.adaptKueue
	if release.Name == components.JobSet {
		adapt = in.adaptJobSet
	}
	if err := adapt(ctx, config); err != nil {
		return err
	}
	if err := in.relocate(ctx, config); err != nil {
		return err
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(in.path(configFile), text, 0o600)
}

func (in *instance) readConfig(ctx context.Context) (section, error) {
	config := section{}
	file := flag(in.args, "config")
	if file == "" {
		return config, nil
	}
	text, err := in.readMounted(ctx, file)
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	if config == nil {
		return nil, fmt.Errorf("%s is empty", file)
	}
	return config, nil
}

// relocate rewrites the settings that Kueue and JobSet have in common.
func (in *instance) relocate(ctx context.Context, config section) error {
	webhook := config.at("webhook")
	webhookPort, err := in.listen(ctx, webhook.port("port", 9443))
	if err != nil {
		return err
	}
	webhook["host"], webhook["port"], webhook["certDir"] = loopback.Host, webhookPort, certDir

	health := config.at("health")
	health["healthProbeBindAddress"] = in.health
	delete(health, "readinessEndpointName")

	config.at("metrics")["bindAddress"] = "0" // off: nothing in the sandbox scrapes it
	delete(config, "pprofBindAddress")
	return nil
}

// elect keeps leader election working outside a pod, where the lease's namespace
// cannot be read from a file.
func (in *instance) elect(config section, defaultLease string) {
	election := config.at("leaderElection")
	in.lease = metav1.ObjectMeta{
		Namespace: election.text("resourceNamespace", in.pod.Namespace),
		Name:      election.text("resourceName", defaultLease),
	}
	election.text("retryPeriod", "500ms") // how long a successor takes to notice
}
