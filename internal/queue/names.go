// Package queue turns pools, teams and the user's own queues into Kueue objects,
// such that whatever Kueue admits has nodes to run on. It does no I/O.
package queue

// Names that xpk's jobs and scripts rely on.
const (
	// ClusterQueueName is the ClusterQueue of a cluster whose user has named no other.
	ClusterQueueName = "cluster-queue"
	// LocalQueueName is the LocalQueue in Namespace, and in each team's namespace.
	LocalQueueName = "multislice-queue"
	// Namespace holds the LocalQueue of jobs that belong to no team.
	Namespace = "default"
	// PathwaysPool is the node pool of Pathways heads, and PathwaysFlavor is its flavor.
	PathwaysPool   = "cpu-np"
	PathwaysFlavor = "cpu-user"
	// TopologyName is the Topology of GKE's blocks, sub-blocks, hosts and nodes.
	TopologyName = "gke-default"
	// DefaultPriority is the middle one of Priorities.
	DefaultPriority = "medium"

	provisioningCheck  = "dws-prov"
	provisioningConfig = "dws-config"
)

// Labels on the objects that slipway writes.
const (
	// LabelTeam names the team of a LocalQueue or a ClusterQueue. A team's namespace has its name.
	LabelTeam = "slipway.dev/team"
	// LabelDefaultQueue is "true" on the user's own LocalQueue where their file has just one.
	LabelDefaultQueue = "slipway.dev/default-queue"
	// LabelGenerated is "true" on what slipway made up, and so removes when it is no longer needed.
	LabelGenerated = "slipway.dev/generated"
)

// Priority is a PriorityClass.
type Priority struct {
	Name  string
	Value int32
}

// Priorities returns xpk's PriorityClasses, lowest first.
func Priorities() []Priority {
	return []Priority{{"very-low", 100}, {"low", 250}, {DefaultPriority, 500}, {"high", 750}, {"very-high", 1000}}
}
