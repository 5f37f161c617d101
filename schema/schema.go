// Package schema holds the JSON Schema of the cluster file. It is generated from
// the types by `go test ./internal/clusterfile -update`.
package schema

import _ "embed"

// FileName is what the schema is called here, and beside a user's cluster file.
const FileName = "cluster.schema.json"

// Cluster is the schema.
//
//go:embed cluster.schema.json
var Cluster string
