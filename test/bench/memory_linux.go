package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const sampleInterval = 10 * time.Millisecond

// A footprint is memory in KiB.
type footprint struct{ pss, rss int }

func measureMemory(l *lab) error {
	workspace, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	fmt.Printf("The peak of remit and its init together, without the command, sampled every %s.\n", sampleInterval)
	fmt.Print("PSS counts the pages that the two share once, and RSS twice.\n\n| output | PSS, MB | RSS, MB | seconds |\n|---|--:|--:|--:|\n")
	printed := gibibyte / l.shrink
	for _, sink := range []string{"pipe", "terminal"} {
		start := time.Now()
		peak, err := l.peakWhilePrinting(workspace, printed, sink == "terminal")
		if err != nil {
			return fmt.Errorf("print to a %s: %w", sink, err)
		}
		fmt.Printf("| %s MiB to a %s | %.1f | %.1f | %.1f |\n", count(printed>>20), sink, megabytes(peak.pss), megabytes(peak.rss), time.Since(start).Seconds())
	}
	return nil
}

func (l *lab) peakWhilePrinting(workspace string, printed int, terminal bool) (peak footprint, err error) {
	open := os.Pipe
	if terminal {
		open = openTerminal
	}
	reader, writer, err := open()
	if err != nil {
		return peak, err
	}
	defer reader.Close()
	cmd := l.command(workspace, l.remit(), "run", "--", "head", "-c", strconv.Itoa(printed), "/dev/zero")
	cmd.Stdout, cmd.Stderr = writer, os.Stderr
	if terminal {
		cmd.Stdin, cmd.SysProcAttr = writer, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	}
	if err := errors.Join(cmd.Start(), writer.Close()); err != nil {
		return peak, err
	}
	received := make(chan int64)
	go func() {
		n, _ := io.Copy(io.Discard, reader) // A terminal ends with an error; the count tells a real one.
		received <- n
	}()
	for tick := time.Tick(sampleInterval); ; {
		select {
		case <-tick:
			now := sample(cmd.Process.Pid)
			peak = footprint{max(peak.pss, now.pss), max(peak.rss, now.rss)}
		case n := <-received:
			if err = cmd.Wait(); err == nil && n != int64(printed) {
				err = fmt.Errorf("%d bytes arrived, and %d were printed", n, printed)
			} else if err == nil && peak.pss == 0 {
				err = errors.New("no sample saw both of remit's processes")
			}
			return peak, err
		}
	}
}

// sample adds up a process and its one child. It is zero unless it sees both.
func sample(pid int) (sum footprint) {
	pids := []string{strconv.Itoa(pid)}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may be gone.
		pids = append(pids, strings.Fields(string(children))...)
	}
	if len(pids) != 2 {
		return footprint{}
	}
	for _, pid := range pids {
		rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
		pss, pssErr := kibibytes(rollup, "Pss")
		rss, rssErr := kibibytes(rollup, "Rss")
		if errors.Join(err, pssErr, rssErr) != nil {
			return footprint{}
		}
		sum = footprint{sum.pss + pss, sum.rss + rss}
	}
	return sum
}

func kibibytes(procFile []byte, name string) (int, error) {
	return strconv.Atoi(strings.TrimSuffix(field(string(procFile), name), " kB"))
}

func megabytes(kibibytes int) float64 { return float64(kibibytes) * 1024 / 1e6 }

func openTerminal() (master, tty *os.File, err error) {
	if master, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0)); err == nil {
		tty, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		return nil, nil, errors.Join(err, master.Close())
	}
	return master, tty, nil
}
