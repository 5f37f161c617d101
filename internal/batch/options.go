package batch

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/slipway-dev/slipway/internal/suggest"
)

// option is one of sbatch's. It is honoured unless there is a reason why it is ignored or refused.
type option struct {
	name, short      string
	takesValue       bool
	ignored, refused string
}

// options lists sbatch's, and xpk's --mem-per-task, as LONG[/SHORT], with = after those that need a value.
// Only an option that cannot change what the script computes is ignored.
var options = sync.OnceValue(func() []option {
	var all []option
	for _, group := range []struct{ ignored, refused, names string }{
		{names: `array/a= chdir/D= constraint/C= cpus-per-task/c= error/e= export= gpus/G= gpus-per-node= gpus-per-task= gres= input/i=
			job-name/J= mem= mem-per-cpu= mem-per-gpu= mem-per-task= nodes/N= ntasks/n= ntasks-per-node= open-mode= output/o=
			partition/p= requeue time/t=`},
		{ignored: "no mail is sent", names: "mail-type= mail-user="},
		{ignored: "there is no Slurm accounting", names: "account/A= acctg-freq= comment= profile= wckey="},
		{ignored: "the flag --priority decides the order of jobs", names: "nice priority= qos/q="},
		{ignored: "there is no backfill scheduling", names: "time-min="},
		{ignored: "it only changes what sbatch prints", names: "parsable quiet/Q verbose/v"},
		{ignored: "Kubernetes places and binds processes", names: `contiguous cores-per-socket= cpu-freq= distribution/m= gpu-bind= gpu-freq=
			gres-flags= hint= mem-bind= ntasks-per-core= ntasks-per-socket= oversubscribe/s sockets-per-node= spread-job switches= threads-per-core=`},
		{refused: "a job cannot wait for a time or another job; `slipway run` waits for a script to end", names: "begin/b= deadline= dependency/d= hold/H kill-on-invalid-dep="},
		{refused: "nodes cannot be chosen by name; --constraint chooses their type", names: "exclude/x= nodefile/F= nodelist/w= prefer= reservation="},
		{refused: "a machine cannot be closed to other jobs; ask for all of its GPUs or CPUs", names: "exclusive"},
		{refused: "Kueue always queues a preempted job again", names: "no-requeue"},
		{refused: "the only signal is SIGTERM, at the time limit", names: "signal="},
		{refused: "use --cpus-per-task and --gpus-per-task", names: "cpus-per-gpu= gpus-per-socket= mincpus= ntasks-per-gpu= overcommit/O tres-per-task="},
		{refused: "the flag --cluster chooses the cluster", names: "clusters/M="},
		{refused: "the flag --docker-image chooses the image", names: "container= container-image="},
		{refused: "`slipway run` waits for a script to end", names: "wait/W"},
		{refused: "the flag --dry-run checks a job without submitting it", names: "test-only"},
		{refused: "there is nothing like it in a Kubernetes Job", names: `bb= bbf= core-spec/S= export-file= extra-node-info/B= get-user-env gid=
			licenses/L= network= no-kill/k propagate reboot thread-spec= tmp= uid= wait-all-nodes= wrap=`},
	} {
		for form := range strings.FieldsSeq(group.names) {
			o := option{ignored: group.ignored, refused: group.refused}
			form, o.takesValue = strings.CutSuffix(form, "=")
			o.name, o.short, _ = strings.Cut(form, "/")
			all = append(all, o)
		}
	}
	return all
})

// findOption takes -X, --NAME or a unique prefix of that.
func findOption(word string) (option, error) {
	switch word { // Older names, which scripts still have.
	case "--workdir":
		word = "--chdir"
	case "--tasks-per-node":
		word = "--ntasks-per-node"
	}
	var (
		match          option
		known, matches []string
	)
	for _, o := range options() {
		long := "--" + o.name
		if word == long || word == "-"+o.short {
			return o, nil
		}
		if known = append(known, long); strings.HasPrefix(long, word) {
			match, matches = o, append(matches, long)
		}
	}
	switch nearest := suggest.Nearest(word, known, 1); {
	case len(matches) == 1:
		return match, nil
	case len(matches) > 1:
		return option{}, fmt.Errorf("it could mean %s", strings.Join(matches, " or "))
	case len(nearest) > 0:
		return option{}, fmt.Errorf("there is no such option (did you mean %s?)", nearest[0])
	}
	return option{}, errors.New("there is no such option")
}
