package clusterfile

import "testing"

// For the tests that import the drivers, and so must be outside the package.
var (
	Update      = update
	SchemaCheck = schemaCheck
)

// UseSchema stands for generating schema.json and building again.
func UseSchema(t *testing.T, text []byte) {
	oldText, oldFields := schemaJSON, declaredFields
	t.Cleanup(func() { schemaJSON, declaredFields = oldText, oldFields })
	schemaJSON, declaredFields = text, func() map[string][]string { return declaredIn(text) }
}
