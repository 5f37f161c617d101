package gcp

import (
	"encoding/base64"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Endpoint is where a cluster's Kubernetes API answers.
type Endpoint struct {
	URL string `json:"url"`
	// CA is the PEM certificate to trust. It is empty for the DNS endpoint, which has a public one.
	CA []byte `json:"ca,omitempty"`
}

// KubernetesEndpoint prefers the IP address, which needs no extra permission. Where that is
// private or fenced, it takes the DNS name, which IAM guards in place of addresses.
func (c *Cluster) KubernetesEndpoint() (Endpoint, error) {
	if e := c.ControlPlaneEndpointsConfig; e != nil && e.DnsEndpointConfig != nil && e.DnsEndpointConfig.AllowExternalTraffic {
		ip := e.IpEndpointsConfig
		fenced := ip != nil && (!ip.Enabled || !ip.EnablePublicEndpoint || ip.AuthorizedNetworksConfig != nil && ip.AuthorizedNetworksConfig.Enabled)
		// A name that is only the private address again has the cluster's certificate, not a public one.
		name := e.DnsEndpointConfig.Endpoint
		if (fenced || c.Endpoint == "") && name != "" && (ip == nil || name != ip.PrivateEndpoint) {
			return Endpoint{URL: "https://" + name}, nil
		}
	}
	ca, err := c.certificate()
	if err != nil {
		return Endpoint{}, err
	}
	return Endpoint{URL: "https://" + c.Endpoint, CA: ca}, nil
}

func (c *Cluster) certificate() ([]byte, error) {
	if c.Endpoint == "" || c.MasterAuth == nil {
		return nil, fmt.Errorf("cluster %s has no Kubernetes endpoint yet (its status is %s); `slipway cluster create` waits for it", c.Name, c.Status)
	}
	ca, err := base64.StdEncoding.DecodeString(c.MasterAuth.ClusterCaCertificate)
	return ca, wrap(err, "decode the certificate of cluster "+c.Name)
}

// Kubernetes reaches a cluster with the client's own credentials, which stay in memory and renew themselves.
func (c *Client) Kubernetes(cluster *Cluster) (*kube.Client, error) {
	endpoint, err := cluster.KubernetesEndpoint()
	if err != nil {
		return nil, err
	}
	if client := c.shortcut.confirm(cluster.Ref, endpoint); client != nil {
		return client, nil
	}
	return c.kubernetesAt(cluster.Name, endpoint)
}

func (c *Client) kubernetesAt(name string, endpoint Endpoint) (*kube.Client, error) {
	config := &rest.Config{Host: endpoint.URL, TLSClientConfig: rest.TLSClientConfig{CAData: endpoint.CA}}
	config.Wrap(c.tokens.sign)
	return kube.New(name, config)
}
