package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzAnEnvFileReadsBackAsItIsWritten(f *testing.F) {
	f.Add("# c\nexport A = 'x\ny' # d\nB=\"\\\"\\$\\n\"\nINHERITED\nC=a#b #c")
	f.Add("A #='\nB='")
	placed := regexp.MustCompile(`^f:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		vars, err := ParseEnvFile("f", text, inShell)
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Fatalf("an error with no line: %v", err)
			}
			return
		}
		var written strings.Builder
		for _, v := range vars {
			fmt.Fprintf(&written, "%s=\"%s\"\n", v.Name, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(v.Value))
		}
		if again, err := ParseEnvFile("f", written.String(), inShell); err != nil || !slices.Equal(vars, again) {
			t.Fatalf("%q came back as %q, %v", vars, again, err)
		}
	})
}

func TestAnEnvFileHasALimit(t *testing.T) {
	var text strings.Builder
	for i := range maxEnvVars + 1 {
		fmt.Fprintf(&text, "A%d=1\n", i)
	}
	if _, err := ParseEnvFile("f", text.String(), inShell); err == nil || !strings.Contains(err.Error(), "f:10001: the file has more than the limit") {
		t.Errorf("got %v", err)
	}
}
