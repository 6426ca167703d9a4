package main

import (
	_ "embed"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

// manualTail holds the sections that the command tree cannot supply.
//
//go:embed packaging/manual-tail.roff
var manualTail string

type manualCmd struct{}

func (manualCmd) Help() string { return "Example:\n\n\tcplt manual | man -l -" }

func (manualCmd) Run(c *cli) error {
	root := c.wholeGrammar().Model.Node
	var page manPage
	stamp := version()
	fmt.Fprintf(&page, ".TH CPLT 1 %s \"cplt %s\"\n", strings.ReplaceAll(stamp[:len("2006.01.02")], ".", "-"), stamp)
	page.WriteString(".SH NAME\ncplt \\- run a coding agent in a kernel sandbox\n")
	page.WriteString(".SH SYNOPSIS\n.B cplt\n[flags] [command] [\\-\\- arguments]\n.SH DESCRIPTION\n")
	page.prose(root.Help)
	page.WriteString(".SH COMMANDS\n")
	page.commands(root)
	page.WriteString(".SH OPTIONS\n")
	page.flags(root.Flags)
	_, err := os.Stdout.WriteString(page.String() + manualTail)
	return err
}

// manPage builds a page in the man macros of roff.
type manPage struct{ strings.Builder }

// line writes a line of text. The leading \& keeps a dot or a quote from starting a request.
func (p *manPage) line(text string) {
	escapes := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`)
	p.WriteString(`\&` + escapes.Replace(text) + "\n")
}

// prose writes help text, in which an indented paragraph is an example.
func (p *manPage) prose(text string) {
	for i, paragraph := range strings.Split(strings.Trim(text, "\n"), "\n\n") {
		if i > 0 {
			p.WriteString(".PP\n")
		}
		example := paragraph != strings.TrimLeft(paragraph, " \t")
		if example {
			p.WriteString(".RS 4\n.nf\n")
		}
		for line := range strings.Lines(paragraph) {
			p.line(strings.TrimSpace(line))
		}
		if example {
			p.WriteString(".fi\n.RE\n")
		}
	}
}

func (p *manPage) item(term, help string) {
	p.WriteString(".TP\n.B\n")
	p.line(term)
	p.line(help)
}

func (p *manPage) commands(parent *kong.Node) {
	for _, command := range parent.Children {
		if command.Hidden {
			continue
		}
		usage := command.FullPath()
		for _, argument := range command.Positional {
			usage += " " + argument.Summary()
		}
		p.WriteString(".SS\n")
		p.line(usage)
		p.prose(command.Help + "\n\n" + command.Detail)
		for _, argument := range command.Positional {
			p.item(argument.Summary(), argument.Help)
		}
		p.flags(command.Flags)
		p.commands(command)
	}
}

func (p *manPage) flags(flags []*kong.Flag) {
	var title string
	for _, flag := range flags {
		if flag.Hidden {
			continue
		}
		if flag.Group != nil && flag.Group.Title != title {
			title = flag.Group.Title
			p.WriteString(".SS\n")
			p.line(title)
		}
		p.item(flag.String(), flag.Help)
	}
}
