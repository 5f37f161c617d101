package machine

import "strings"

// With returns the machine types that have a GPU or a TPU built in, by its
// node label's value. Those with the fewest come first.
func With(accelerator string) (types []Type) {
	for name := range strings.FieldsSeq(`
		ct4p-hightpu-4t ct5lp-hightpu-1t ct5lp-hightpu-4t ct5lp-hightpu-8t ct5p-hightpu-4t
		ct6e-standard-1t ct6e-standard-4t ct6e-standard-8t tpu7-standard-1t tpu7-standard-4t tpu7x-standard-1t tpu7x-standard-4t
		a2-highgpu-1g a2-highgpu-2g a2-highgpu-4g a2-highgpu-8g a2-megagpu-16g a2-ultragpu-1g a2-ultragpu-2g a2-ultragpu-4g a2-ultragpu-8g
		a3-highgpu-1g a3-highgpu-2g a3-highgpu-4g a3-highgpu-8g a3-megagpu-8g a3-ultragpu-8g a4-highgpu-8g a4x-highgpu-4g
		g2-standard-4 g2-standard-8 g2-standard-12 g2-standard-16 g2-standard-32 g2-standard-24 g2-standard-48 g2-standard-96`) {
		if t, _ := Lookup(name); t.TPU+t.GPU == accelerator {
			types = append(types, t)
		}
	}
	return types
}
