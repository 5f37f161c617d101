package addon

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-dev/slipway/internal/kube"
)

const (
	// xpk looks for a Deployment of this name, and installs its own if there is none.
	coreDNSName = "coredns"
	// coreDNSVersion is the one that Kubernetes 1.35 ships with.
	coreDNSVersion = "v1.13.1"

	kubeDNSName       = "kube-dns"
	kubeDNSAutoscaler = "kube-dns-autoscaler"
)

// corefile does not cache the cluster's names: a job's pods ask for peers that
// have only just appeared, and a remembered "no such name" would hold them all up.
const corefile = `.:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    forward . /etc/resolv.conf
    cache 30 {
        disable success cluster.local
        disable denial cluster.local
    }
    loop
    reload
    loadbalance
}
`

// coreDNSReplicas adds one for every 64 nodes.
func coreDNSReplicas(nodes int) int32 { return int32(min(2+nodes/64, 64)) }

// coreDNSObjects are only defaults, so that an administrator's Corefile or sizing stays.
func coreDNSObjects(replicas int32) []kube.Want {
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: coreDNSName}
	global := metav1.ObjectMeta{Name: "slipway:coredns"}
	typed := func(apiVersion, kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
	}
	// The first label puts the pods behind GKE's kube-dns Service, whose address every node knows.
	pods := &metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": kubeDNSName, "app.kubernetes.io/name": coreDNSName}}
	read := []string{"list", "watch"}

	var wants []kube.Want
	for _, obj := range []any{
		&corev1.ServiceAccount{TypeMeta: typed("v1", "ServiceAccount"), ObjectMeta: meta},
		&corev1.ConfigMap{TypeMeta: typed("v1", "ConfigMap"), ObjectMeta: meta, Data: map[string]string{"Corefile": corefile}},
		&rbacv1.ClusterRole{TypeMeta: typed(rbacv1.SchemeGroupVersion.String(), "ClusterRole"), ObjectMeta: global, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"namespaces", "pods", "services"}, Verbs: read},
			{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: read},
		}},
		&rbacv1.ClusterRoleBinding{
			TypeMeta: typed(rbacv1.SchemeGroupVersion.String(), "ClusterRoleBinding"), ObjectMeta: global,
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: global.Name},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: meta.Namespace, Name: meta.Name}},
		},
		&policyv1.PodDisruptionBudget{TypeMeta: typed("policy/v1", "PodDisruptionBudget"), ObjectMeta: meta,
			Spec: policyv1.PodDisruptionBudgetSpec{Selector: pods, MaxUnavailable: new(intstr.FromString("25%"))}},
		&appsv1.Deployment{TypeMeta: typed("apps/v1", "Deployment"), ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: pods,
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pods.MatchLabels}, Spec: coreDNSPod(pods)},
		}},
	} {
		wants = append(wants, kube.Default(kube.Object(obj)))
	}
	return wants
}

func coreDNSPod(peers *metav1.LabelSelector) corev1.PodSpec {
	probe := func(path string, port int32) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}}, TimeoutSeconds: 5}
	}
	alive := probe("/health", 8080)
	alive.InitialDelaySeconds = 60
	pod := corev1.PodSpec{
		ServiceAccountName: coreDNSName,
		PriorityClassName:  "system-cluster-critical",
		DNSPolicy:          corev1.DNSDefault,
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: peers},
		},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: coreDNSName}},
		}}},
		Containers: []corev1.Container{{
			Name: coreDNSName, Image: "registry.k8s.io/coredns/coredns:" + coreDNSVersion, Args: []string{"-conf", "/etc/coredns/Corefile"},
			Ports: []corev1.ContainerPort{
				{Name: "dns", ContainerPort: 53, Protocol: corev1.ProtocolUDP},
				{Name: "dns-tcp", ContainerPort: 53, Protocol: corev1.ProtocolTCP},
				{Name: "metrics", ContainerPort: 9153, Protocol: corev1.ProtocolTCP},
			},
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
				Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")},
			},
			VolumeMounts:   []corev1.VolumeMount{{Name: "config", MountPath: "/etc/coredns", ReadOnly: true}},
			LivenessProbe:  alive,
			ReadinessProbe: probe("/ready", 8181),
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
				Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_BIND_SERVICE"}},
			},
		}},
	}
	place(&pod)
	return pod
}
