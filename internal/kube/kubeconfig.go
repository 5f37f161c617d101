package kube

import (
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Credentials is an entry of a kubeconfig.
type Credentials struct {
	Context   string
	Namespace string
	Server    string
	CA        []byte
	// Either Token is stored, or Command is run for a fresh one whenever it is needed.
	Token   string
	Command []string
}

// KubeconfigPath is the file that Save writes.
func KubeconfigPath() string { return clientcmd.NewDefaultPathOptions().GetDefaultFilename() }

// Save adds the entry to the user's kubeconfig and makes it the current context. Other entries stay as they are.
func (c Credentials) Save() error {
	files := clientcmd.NewDefaultPathOptions()
	config, err := files.GetStartingConfig()
	if err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	user := &api.AuthInfo{Token: c.Token}
	if len(c.Command) > 0 {
		user.Exec = &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: c.Command[0], Args: c.Command[1:],
			InteractiveMode: api.NeverExecInteractiveMode,
			InstallHint:     "slipway has moved; run `slipway cluster credentials` again.",
		}
	}
	context := &api.Context{Cluster: c.Context, AuthInfo: c.Context, Namespace: c.Namespace}
	if old := config.Contexts[c.Context]; old != nil && c.Namespace == "" {
		context.Namespace = old.Namespace
	}
	config.Clusters[c.Context] = &api.Cluster{Server: c.Server, CertificateAuthorityData: c.CA}
	config.AuthInfos[c.Context], config.Contexts[c.Context], config.CurrentContext = user, context, c.Context
	if err := clientcmd.ModifyConfig(files, *config, false); err != nil {
		return fmt.Errorf("write the kubeconfig: %w", err)
	}
	return nil
}
