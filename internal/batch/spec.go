package batch

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/spec"
)

// Request is a job as the user gave it.
type Request struct {
	// File is the script's path, and Script its text. A shell has neither.
	File, Script string
	Args         []string
	// Flags win over the script's directives.
	Flags []Setting
	// Lenient makes a warning of a directive that would be refused.
	Lenient bool
	// Getenv has the variables that --export names.
	Getenv func(string) string

	Image, WorkingDir string
	Priority, Team    string
	Storage           []string
	// ID is the job's number, User the submitter's login name, and Host their machine.
	ID         int
	User, Host string
}

// Spec is a valid request.
type Spec struct {
	Request
	// Name is the Job's.
	Name     string
	Warnings []string

	given map[string]Setting
	array *array
	// nodes is the pods that run together, and tasks the processes that each has room for.
	nodes, tasks int
	// These are for one pod, and 0 where they were not asked for.
	milliCPU, memoryMiB, seconds int64
	chips                        chips
	env                          []spec.EnvVar
}

// maxText is what Linux passes to a program in one argument or variable, less room for a name.
const maxText = 127 << 10

// Parse checks a request, and reports all its mistakes together.
func Parse(r Request) (*Spec, error) {
	if len(r.Script) > maxText {
		return nil, spec.Problems{{Where: r.File, Message: fmt.Sprintf("the script is longer than the limit of %d KiB; put the bulk of it in the image", maxText>>10)}}
	}
	d := directives{lenient: r.Lenient}
	d.read(r.File, r.Script)
	p := &parser{Spec: &Spec{Request: r, Warnings: d.warnings, given: map[string]Setting{}}, problems: d.problems}
	if r.File != "" && strings.TrimSpace(r.Script) == "" {
		p.problems = append(p.problems, spec.Problem{Where: r.File, Message: "the script is empty"})
	}
	for _, s := range slices.Concat(d.settings, r.Flags) {
		p.set(s)
	}
	p.array = read(p, "array", parseArray)
	p.seconds = read(p, "time", parseTime)
	p.env = read(p, "export", p.parseExport)
	read(p, "open-mode", parseOpenMode)
	p.layOut()
	p.size()
	spec.CheckSubmission(r.Image, r.Priority, &p.problems)
	if err := p.problems.Err(); err != nil {
		return nil, err
	}
	p.Name = fmt.Sprintf("%s-%d", slug(strings.TrimSuffix(p.jobName(), filepath.Ext(r.File))), r.ID)
	return p.Spec, nil
}

func (s *Spec) value(option string) string { return s.given[option].Value }

func (s *Spec) jobName() string { return cmp.Or(s.value("job-name"), filepath.Base(s.File)) }

// slug makes the start of a DNS label from any text.
func slug(text string) string {
	const longest = 32
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 || words[0][0] < 'a' {
		words = slices.Insert(words, 0, "job")
	}
	name := strings.Join(words, "-")
	return strings.TrimSuffix(name[:min(len(name), longest)], "-")
}

type parser struct {
	*Spec
	problems spec.Problems
}

func (p *parser) problemf(option, format string, args ...any) {
	p.problems = append(p.problems, spec.Problem{Where: p.given[option].Where, Message: fmt.Sprintf(format, args...)})
}

// set keeps an option's last value. A flag also displaces the directives that say the same thing in another way.
func (p *parser) set(s Setting) {
	p.given[s.Name] = s
	for _, rivals := range [][]string{{"mem", "mem-per-cpu", "mem-per-gpu", "mem-per-task"}, {"gres", "gpus", "gpus-per-node", "gpus-per-task"}} {
		for _, name := range rivals {
			other, given := p.given[name]
			if !given || name == s.Name || !slices.Contains(rivals, s.Name) {
				continue
			}
			if delete(p.given, name); other.directive == s.directive {
				p.problemf(s.Name, "this cannot be combined with --%s; keep one", name)
			}
		}
	}
	if s.Name == "ntasks" && !s.directive {
		delete(p.given, "ntasks-per-node")
	}
}

// read returns an option's value, or zero if it is absent or wrong.
func read[T any](p *parser, option string, parse func(string) (T, error)) (zero T) {
	s, given := p.given[option]
	if !given {
		return zero
	}
	value, err := parse(s.Value)
	if err != nil {
		p.problemf(option, "%v", err)
		return zero
	}
	return value
}

// layOut deals the tasks out among the nodes.
func (p *parser) layOut() {
	nodes, tasks, perNode := read(p, "nodes", parseNodes), read(p, "ntasks", parseCount), read(p, "ntasks-per-node", parseCount)
	// With an array, xpk's flag counts the pods that run at once, and Slurm's directive the nodes of each task.
	if p.array != nil && nodes > 0 && !p.given["nodes"].directive {
		p.array.limit, nodes = nodes, 1
	}
	if nodes == 0 && tasks > 0 && perNode > 0 {
		nodes = (tasks + perNode - 1) / perNode
	}
	p.nodes = max(nodes, 1)
	p.tasks = cmp.Or(tasks/p.nodes, perNode, 1)
	switch {
	case p.array != nil && p.nodes > 1:
		p.problemf("array", "each task of an array has one node, and this asks for %d; to limit how many run at once, end the array with %%%[1]d", p.nodes)
	case tasks%p.nodes != 0:
		p.problemf("ntasks", "%d tasks cannot be dealt out evenly among %d nodes, and a job's pods are all alike", tasks, p.nodes)
	case perNode > 0 && p.tasks > perNode:
		p.problemf("ntasks", "%d tasks do not fit on %d nodes with --ntasks-per-node=%d", tasks, p.nodes, perNode)
	}
}

// size works out what one pod requests.
func (p *parser) size() {
	p.milliCPU = read(p, "cpus-per-task", parseCPUs) * int64(p.tasks)
	perTask, total := read(p, "gpus-per-task", parseChips), read(p, "gpus", parseChips)
	if total.count%p.nodes != 0 {
		p.problemf("gpus", "%d GPUs cannot be dealt out evenly among %d nodes", total.count, p.nodes)
	}
	perTask.count *= p.tasks
	total.count /= p.nodes
	p.chips = cmp.Or(perTask, total, read(p, "gpus-per-node", parseChips), read(p, "gres", parseGres))

	perGPU := read(p, "mem-per-gpu", parseMemory)
	if perGPU > 0 && p.chips.count == 0 {
		p.problemf("mem-per-gpu", "the job has no GPUs; add --gpus-per-task, or use --mem")
	}
	p.memoryMiB = cmp.Or(read(p, "mem", parseMemory), perGPU*int64(p.chips.count),
		read(p, "mem-per-task", parseMemory)*int64(p.tasks), read(p, "mem-per-cpu", parseMemory)*p.cpus())
}

// cpus is the whole CPUs of one pod. As in Slurm, a task has one unless it asks for more.
func (s *Spec) cpus() int64 { return cmp.Or((s.milliCPU+999)/1000, int64(s.tasks)) }

func (p *parser) parseExport(text string) (env []spec.EnvVar, err error) {
	for item := range strings.SplitSeq(text, ",") {
		name, value, assigned := strings.Cut(item, "=")
		switch {
		case strings.EqualFold(item, "all"):
			p.Warnings = append(p.Warnings, p.given["export"].Where+": ALL is ignored: your shell's environment is not copied to the cluster; name the variables that the script needs")
			continue
		case strings.EqualFold(item, "none") || strings.EqualFold(item, "nil"):
			continue
		case !assigned:
			if value = p.Getenv(name); value == "" {
				return nil, fmt.Errorf("variable %q is not set in your shell", name)
			}
		}
		env = append(env, spec.EnvVar{Name: name, Value: value})
	}
	return env, spec.CheckEnv(env)
}

func parseOpenMode(text string) (appends bool, err error) {
	if appends = strings.EqualFold(text, "append"); !appends && !strings.EqualFold(text, "truncate") {
		err = errors.New("the modes are append and truncate")
	}
	return appends, err
}
