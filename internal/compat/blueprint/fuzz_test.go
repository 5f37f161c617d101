package blueprint

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway-dev/slipway/internal/clusterfile"
	"github.com/slipway-dev/slipway/internal/spec"
)

func FuzzWhatIsImportedLoads(f *testing.F) {
	for _, name := range []string{"existing", "gpu", "tpu"} {
		text, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := Import(Input{Blueprint: write(t, "blueprint.yaml", text)})
		if err != nil {
			if _, ok := errors.AsType[spec.Problems](err); !ok {
				t.Fatalf("an error that is not about the input: %v", err)
			}
			return
		}
		file, err := result.File()
		if err == nil {
			_, err = clusterfile.Load("-", bytes.NewReader(file), nil)
		}
		if err != nil {
			t.Fatalf("%v in:\n%s", err, file)
		}
	})
}
