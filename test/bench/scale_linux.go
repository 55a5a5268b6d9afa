package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// growth is how many times larger the second size is.
	growth = 10
	// longShare is how many rounds there are for each one that has the long steps.
	longShare = 5
)

// The goals for the ratio of a cost at the two sizes. Each allows a tenth for noise.
var (
	// flat is for work that stays the same.
	flat   = goal{atMost: 1.1}
	linear = goal{atMost: 1.1 * growth}
)

// A step is a job that is measured at two sizes.
type step struct {
	job
	// lab has the state that the job runs in.
	lab    *lab
	by     contender
	growth goal
}

// A cost is a time, and the peak resident memory of the largest process.
type cost struct{ ms, mb float64 }

// scale returns the suite that runs the steps for so many things, and for ten times as many.
// Each round takes the steps in their order, so one may build on another.
func scale(things string, size int, stepsFor func(*lab, int) ([]step, error)) func(*lab) error {
	return func(l *lab) (err error) {
		size := size / l.shrink
		var steps [2][]step
		for i, n := range []int{size, size * growth} {
			if steps[i], err = stepsFor(l.apart(), n); err != nil {
				return err
			}
		}
		took, peak := make([][2]times, len(steps[0])), make([][2]float64, len(steps[0]))
		for round := range l.runs {
			for s := range took {
				for turn := range steps {
					i := (turn + round) % len(steps)
					if steps[i][s].long && round%longShare != 0 {
						continue
					}
					duration, mb, err := steps[i][s].weigh()
					if err != nil {
						return fmt.Errorf("%s: %w", steps[i][s].title, err)
					}
					took[s][i], peak[s][i] = append(took[s][i], duration), max(peak[s][i], mb)
				}
			}
		}
		printScaleHead(things, size)
		for s, step := range steps[0] {
			title := fmt.Sprintf("%s (median of %d)", step.title, len(took[s][0]))
			printScaleRow(title, cost{took[s][0].median(), peak[s][0]}, cost{took[s][1].median(), peak[s][1]}, step.growth)
		}
		return nil
	}
}

// weigh also returns the peak memory in MB. It asks GNU time, since the kernel
// would count the benchmark's own memory towards a child's.
func (s step) weigh() (time.Duration, float64, error) {
	report := s.lab.root + "/peak"
	s.by.argv = append([]string{"time", "-f", "%M", "-o", report}, s.by.argv...)
	took, err := s.lab.time(s.by, s.job)
	if err != nil {
		return 0, 0, err
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return 0, 0, err
	}
	kib, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return took, megabytes(kib), err
}

func printScaleHead(things string, size int) {
	fmt.Printf("| %s | %s, ms | %s, ms | ÷ | %[2]s, peak MB | %[3]s, peak MB | ÷ | goal for both |\n", things, count(size), count(size*growth))
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|---|")
}

func printScaleRow(title string, small, large cost, g goal) {
	slower, larger := large.ms/small.ms, large.mb/small.mb
	fmt.Printf("| %s | %.1f | %.1f | %.2f | %.1f | %.1f | %.2f | %s |\n", title, small.ms, large.ms, slower, small.mb, large.mb, larger, g.verdict(slower, larger))
}
