package clusterfile

import _ "embed"

//go:embed starter.yaml
var starter string

// Starter returns a short commented file that applies as it stands. Its first
// line points editors at the schema, whose path starts at the file.
func Starter(schemaPath string) string {
	return "# yaml-language-server: $schema=" + schemaPath + "\n" + starter
}
