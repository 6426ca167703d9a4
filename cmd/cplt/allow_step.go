package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"cplt/policy/display"
	"cplt/sandbox/live"
)

// stepThrough asks about each open refusal. Once the input ends, it lists the rest.
func stepThrough(d granter, running bool) error {
	s := stepper{granter: d, input: bufio.NewReader(os.Stdin), running: running}
	// The list is read anew for each, since one answer can settle several.
	for last := 0; ; {
		items, err := d.Items()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(items, func(item live.Item) bool { return item.Number > last && item.Liftable() })
		switch {
		case i < 0 && last == 0:
			notef("There is no open refusal that a setting would lift.")
			return nil
		case i < 0 && s.ended:
			fmt.Println("\nTo allow one: cplt allow N" + when(!running, " --save"))
			return nil
		case i < 0:
			return nil
		case last != 0:
			fmt.Println()
		}
		last = items[i].Number
		if quit := s.offer(items[i]); quit {
			return nil
		}
	}
}

type stepper struct {
	granter granter
	input   *bufio.Reader
	running bool
	ended   bool // The input has.
}

// choices returns the question about some grants, and the answers by their keys.
func (s *stepper) choices(grants live.Grants) (question string, answers map[string]live.Answer) {
	question = "[a]lways, [n]o, [q]uit, or Enter to skip?"
	answers = map[string]live.Answer{"a": live.Always, "n": live.No}
	if s.running {
		question, answers["s"] = "this [s]ession, "+question, live.Session
	}
	if s.running && grants.Counted() {
		question, answers["o"] = "[o]nce, "+question, live.Once
	}
	return question, answers
}

func (s *stepper) offer(item live.Item) (quit bool) {
	times := when(item.Count > 1, fmt.Sprintf(" ×%d", item.Count))
	fmt.Printf("%d  %s%s\n   %s\n", item.Number,
		paint(os.Stdout, bold, display.Text(item.Title())), times, display.Text(item.Reason))
	grants, err := item.Grants()
	if err != nil {
		fmt.Printf("   %s\n", display.Text(err.Error()))
		return false
	}
	fmt.Printf("   Grant: %s\n   %s\n", grants, grants.Join(live.Grant.Effect, " "))
	question, answers := s.choices(grants)
	for {
		key := s.read(question)
		order := live.Order{Number: item.Number, Answer: answers[key]}
		switch risk := item.Risk(); {
		case key == "" || key == "q":
			return key == "q"
		case order.Answer == "":
			continue
		case order.Answer != live.No && risk != "":
			if order.Force = s.read("It weakens the sandbox: "+risk+". Go on? [y/N]") == "y"; !order.Force {
				continue
			}
		}
		outcome, err := s.granter.Do(order)
		if err == nil {
			fmt.Println("   " + strings.ReplaceAll(outcome, "\n", "\n   "))
			return false
		}
		warnf("%v", err)
	}
}

// read returns the first letter of a line.
func (s *stepper) read(question string) string {
	if !s.ended && !term.IsTerminal(syscall.Stdin) {
		_, err := s.input.Peek(1)
		s.ended = err != nil
	}
	if s.ended {
		return ""
	}
	fmt.Printf("   %s ", question)
	line, err := s.input.ReadString('\n')
	if s.ended = err != nil; s.ended {
		fmt.Println()
	}
	line = strings.ToLower(strings.TrimSpace(line))
	return line[:min(len(line), 1)]
}
