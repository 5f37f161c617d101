package tffunc

import (
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// evaluate returns the value of an expression as JSON.
func evaluate(t *testing.T, text string) (string, error) {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte("jsonencode("+text+")"), "test", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	value, diags := expr.Value(&hcl.EvalContext{Functions: All()})
	if diags.HasErrors() {
		return "error", diags
	}
	return value.AsString(), nil
}

// Each line of the table is an expression and what Terraform's console gave for
// try(jsonencode(EXPRESSION), "error").
func TestResultsAreTerraforms(t *testing.T) {
	table, err := os.ReadFile("testdata/terraform.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		text, want, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if got, err := evaluate(t, text); got != want || err != nil && strings.Contains(err.Error(), "panic") {
			t.Errorf("%s\n got %s (%v)\nwant %s", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`timestamp()`:                            "pass the value in as a variable",
		`file("a")`:                              "pass the value in as a variable",
		`indent(1e10, "a\nb")`:                   "limit of 16 MiB",
		`format("%9999999999d", 1)`:              "limit of 16 MiB",
		`join(format("%99999d", 1), range(999))`: "limit of 16 MiB",
		`replace(format("%9999d", 1), " ", format("%9999d", 1))`: "limit of 16 MiB",
		`setproduct(range(999), range(999), range(999))`:         "limit of 16 MiB",
	} {
		if _, err := evaluate(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
