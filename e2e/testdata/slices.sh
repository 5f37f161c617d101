# slices.sh WORKLOAD prints "PODS SLICE POOL" for each node pool that a slice's pods are on.
pools=$(kubectl get nodes -o 'jsonpath={range .items[*]}s/ {.metadata.name}$/ {.metadata.labels.cloud\.google\.com/gke-nodepool}/;{end}')
kubectl get pods -l "xpk.google.com/workload=$1" \
	-o 'jsonpath={range .items[*]}{.metadata.labels.jobset\.sigs\.k8s\.io/job-index} {.spec.nodeName}{"\n"}{end}' |
	sed "$pools" | sort | uniq -c
