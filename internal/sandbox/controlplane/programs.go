package controlplane

import (
	"strconv"
	"strings"

	"github.com/slipway-dev/slipway/internal/sandbox/components"
	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
)

// Files in the cluster's folder, which is every program's working folder.
const (
	caFile         = "ca.crt"
	tokenFile      = "tokens.csv"
	kubeconfigFile = "kubeconfig"
	egressFile     = "egress.yaml"
	egressSocket   = "egress.sock"
	// etcd wants a port even in the name of a socket.
	etcdSocket = "etcd:0"

	// Each of these names a certificate and its key.
	servingName     = "localhost"
	apiServerClient = "kube-apiserver"
	accountSigner   = "service-accounts"
)

// program is a command line, with the name that its log goes by.
type program struct {
	name, file string
	args       []string
}

// etcd listens only on sockets in a private folder, as it asks for no password.
func etcd() program {
	const peer = "unix://peer:0"
	return program{components.Etcd, components.Etcd, []string{
		"--data-dir=etcd",
		"--listen-client-urls=unix://" + etcdSocket,
		"--advertise-client-urls=unix://" + etcdSocket,
		"--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer,
		"--initial-cluster=default=" + peer,
		"--enable-grpc-gateway=false",
		"--unsafe-no-fsync",
		// The only member still waits out part of this before it elects itself.
		"--heartbeat-interval=20",
		"--election-timeout=100",
		"--log-level=error",
	}}
}

func apiServer(port int) program {
	return program{components.APIServer, components.APIServer, []string{
		"--etcd-servers=unix://" + etcdSocket,
		"--bind-address=" + loopback.Host,
		"--advertise-address=" + loopback.Host,
		"--endpoint-reconciler-type=none", // an endpoint may not be a loopback address
		"--secure-port=" + strconv.Itoa(port),
		"--tls-cert-file=" + servingName + ".crt",
		"--tls-private-key-file=" + servingName + ".key",
		"--service-cluster-ip-range=34.118.224.0/20", // GKE's default
		"--token-auth-file=" + tokenFile,
		"--anonymous-auth=false",
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + accountSigner + ".crt",
		"--service-account-signing-key-file=" + accountSigner + ".key",
		"--allow-privileged",
		// No node controller runs that would lift the taints of a new node.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--enable-admission-plugins=ExtendedResourceToleration", // as on GKE
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0",
		"--profiling=false",
		"--egress-selector-config-file=" + egressFile,
		"--kubelet-preferred-address-types=InternalIP,Hostname",
		"--kubelet-client-certificate=" + apiServerClient + ".crt",
		"--kubelet-client-key=" + apiServerClient + ".key",
		// How aggregated APIs, such as Kueue's visibility API, learn who is asking.
		"--proxy-client-cert-file=" + apiServerClient + ".crt",
		"--proxy-client-key-file=" + apiServerClient + ".key",
		"--requestheader-client-ca-file=" + caFile,
		"--requestheader-allowed-names=" + apiServerClient,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}}
}

// clientFlags are for the only copy of a component that need not be gentle with
// the API server and listens nowhere.
func clientFlags(more ...string) []string {
	return append([]string{
		"--kubeconfig=" + kubeconfigFile,
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=2000",
		"--kube-api-burst=4000",
	}, more...)
}

func scheduler() program {
	return program{components.Scheduler, components.Scheduler, clientFlags()}
}

// controllerManager leaves out the node lifecycle controller, which would evict
// from simulated nodes as they send no heartbeat.
func controllerManager() program {
	controllers := []string{
		"clusterrole-aggregation", "cronjob", "daemonset", "deployment", "disruption", "endpointslice",
		"job", "namespace", "persistentvolume-binder", "persistentvolume-protection",
		"persistentvolumeclaim-protection", "pod-garbage-collector", "replicaset", "resourceclaim",
		"resourcequota", "root-ca-certificate-publisher", "serviceaccount", "statefulset",
		"taint-eviction", "ttl-after-finished",
	}
	return program{components.ControllerManager, components.ControllerManager, clientFlags(
		"--controllers="+strings.Join(controllers, "-controller,")+"-controller",
		"--root-ca-file="+caFile,
		// The default is a system folder, which it would try to create.
		"--flex-volume-plugin-dir=flexvolume",
	)}
}

func garbageCollector() program {
	return program{"garbage-collector", components.ControllerManager, clientFlags("--controllers=garbage-collector-controller")}
}
