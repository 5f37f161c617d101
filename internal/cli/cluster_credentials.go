package cli

import (
	"os"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

func (a *app) clusterCredentialsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "credentials",
		Short: "Add a cluster to your kubeconfig and make it current",
		Long: `Add a cluster to your kubeconfig ($KUBECONFIG, or ~/.kube/config) and make it the
current context. kubectl then needs no plugin: it asks slipway for its tokens.
No other command touches the kubeconfig.`,
		Example: "  slipway cluster credentials --cluster c1 --zone us-east5-b",
		Args:    positional(0, 0),
	}
	t, out := a.clusterFlags(cmd), a.outputFlag(cmd)
	cmd.Flags().StringVarP(&t.namespace, "namespace", "n", "", "default `namespace` of the context")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := t.check(); err != nil {
			return err
		}
		c, err := t.find(cmd.Context())
		if err != nil {
			return err
		}
		entry, err := kubeconfigEntry(c, t.namespace)
		if err != nil {
			return err
		}
		result := struct {
			Context    string `json:"context"`
			Kubeconfig string `json:"kubeconfig"`
		}{entry.Context, kube.KubeconfigPath()}
		verb := "Would make"
		if !a.dryRun {
			if err := entry.Save(); err != nil {
				return err
			}
			verb = "Made"
		}
		return out.print(result, func() error {
			a.console.Printf("%s %s the current context of %s.", verb, result.Context, result.Kubeconfig)
			return nil
		})
	}
	return cmd
}

func kubeconfigEntry(c connection, namespace string) (kube.Credentials, error) {
	endpoint, err := c.cluster.KubernetesEndpoint()
	if err != nil {
		return kube.Credentials{}, err
	}
	entry := kube.Credentials{Context: c.cluster.Ref.Context(), Namespace: namespace, Server: endpoint.URL, CA: endpoint.CA}
	if c.cloud.HasStaticToken() {
		token, err := c.cloud.Token()
		if err != nil {
			return entry, err
		}
		entry.Token = token.AccessToken
		return entry, nil
	}
	self, err := os.Executable()
	entry.Command = []string{self, "cluster", "token"}
	return entry, err
}

// tokenCommand is the credential plugin that kubeconfigs name, so its name cannot change.
func (a *app) tokenCommand() *cobra.Command {
	return &cobra.Command{
		Use: "token", Hidden: true, Args: positional(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.env("KUBERNETES_EXEC_INFO") == "" {
				return spec.Invalidf("this command prints a secret, and is only for kubectl to run")
			}
			cloud, err := gcp.New(cmd.Context(), a.env)
			if err != nil {
				return err
			}
			token, err := cloud.Token()
			if err != nil {
				return err
			}
			status := &clientauth.ExecCredentialStatus{Token: token.AccessToken}
			if !token.Expiry.IsZero() {
				status.ExpirationTimestamp = &metav1.Time{Time: token.Expiry}
			}
			return a.console.JSON(clientauth.ExecCredential{
				TypeMeta: metav1.TypeMeta{APIVersion: clientauth.SchemeGroupVersion.String(), Kind: "ExecCredential"},
				Status:   status,
			})
		},
	}
}
