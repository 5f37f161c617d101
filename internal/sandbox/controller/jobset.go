package controller

import (
	"bytes"
	"context"
	"path"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (in *instance) adaptJobSet(ctx context.Context, config section) error {
	config.text("apiVersion", "config.jobset.x-k8s.io/v1alpha1")
	config.text("kind", "Configuration")
	in.elect(config, "6d4f6a47.jobset.x-k8s.io")
	// The pod's own flags would override the addresses in the configuration.
	in.args = append(in.args, "--metrics-bind-address=0", "--health-probe-bind-address="+in.health)

	certs := config.at("internalCertManagement")
	if certs["enable"] == false {
		in.projectCertificates(ctx, config.at("webhook").text("certDir", defaultCertDir))
		return nil
	}
	config["internalCertManagement"] = section{"enable": false}
	return in.manageJobSetCertificate(ctx,
		certs.text("webhookServiceName", "jobset-webhook-service"),
		certs.text("webhookSecretName", "jobset-webhook-server-cert"))
}

// manageJobSetCertificate does the work of JobSet's certificate rotator, with the
// same results in the cluster. The rotator cannot run here: it waits for a file
// at a fixed path in /tmp, which belongs to no one cluster or user.
func (in *instance) manageJobSetCertificate(ctx context.Context, service, secretName string) error {
	ca := in.plane.CA.CertPEM
	pair, err := in.plane.CA.Issue(service + "." + in.pod.Namespace + ".svc")
	if err != nil {
		return err
	}
	update := metav1.UpdateOptions{FieldManager: "jobset"}

	core := in.client.CoreV1()
	follow(ctx, core.RESTClient(), "secrets", in.pod.Namespace, secretName, func(secret *corev1.Secret) error {
		if bytes.Equal(secret.Data["ca.crt"], ca) {
			return nil
		}
		secret.Data = map[string][]byte{"ca.crt": ca, corev1.TLSCertKey: pair.CertPEM, corev1.TLSPrivateKeyKey: pair.KeyPEM}
		_, err := core.Secrets(secret.Namespace).Update(ctx, secret, update)
		return err
	})

	// The API server ignores an update that changes nothing, so these settle.
	admission := in.client.AdmissionregistrationV1()
	follow(ctx, admission.RESTClient(), "mutatingwebhookconfigurations", "", "jobset-mutating-webhook-configuration",
		func(c *admissionv1.MutatingWebhookConfiguration) error {
			for i := range c.Webhooks {
				c.Webhooks[i].ClientConfig.CABundle = ca
			}
			_, err := admission.MutatingWebhookConfigurations().Update(ctx, c, update)
			return err
		})
	follow(ctx, admission.RESTClient(), "validatingwebhookconfigurations", "", "jobset-validating-webhook-configuration",
		func(c *admissionv1.ValidatingWebhookConfiguration) error {
			for i := range c.Webhooks {
				c.Webhooks[i].ClientConfig.CABundle = ca
			}
			_, err := admission.ValidatingWebhookConfigurations().Update(ctx, c, update)
			return err
		})
	return pair.Write(in.path(path.Join(certDir, "tls")))
}
