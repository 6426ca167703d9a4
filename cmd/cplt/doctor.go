package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/detect"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/symlinks"
	"cplt/sandbox"
	"cplt/sandbox/apparmor"
)

type doctorCmd struct {
	AppArmor bool `name:"apparmor" help:"Print the AppArmor profile for this binary."`
	Fix      bool `help:"Install that profile with sudo, where its lack stops a launch."`
	SelfTest bool `help:"Try the sandbox's walls on canaries, and print a table for a bug report."`
}

func (doctorCmd) Help() string {
	return "It needs no network, and exits 1 if a launch would fail.\n\nExample:\n\n\tcplt doctor --agent opencode"
}

// diagnosis prints findings as they are made.
type diagnosis struct{ failed, needsProfile bool }

func (d *diagnosis) line(color, mark, text, fix string) {
	lines := strings.Split(text+when(fix != "", "\nFix: "+fix), "\n")
	for i := range lines {
		lines[i] = display.Text(lines[i])
	}
	fmt.Println(paint(os.Stdout, color, mark), strings.Join(lines, "\n     "))
}

func (d *diagnosis) ok(text string)        { d.line(green, "ok  ", text, "") }
func (d *diagnosis) warn(text, fix string) { d.line(yellow, "warn", text, fix) }

func (d *diagnosis) fail(err error) {
	d.failed = true
	d.needsProfile = d.needsProfile || strings.Contains(err.Error(), apparmor.InstallCommand) && apparmor.Restricts()
	d.line(red, "FAIL", err.Error(), "")
}

func (cmd doctorCmd) Run(c *cli) error {
	if cmd.SelfTest {
		return c.selfTest()
	}
	if cmd.AppArmor {
		binary, err := os.Executable()
		if err == nil {
			binary, err = filepath.EvalSymlinks(binary)
		}
		fmt.Print(apparmor.Profile(binary))
		return err
	}
	var d diagnosis
	if err := d.examine(c); err != nil {
		d.fail(err)
	}
	if cmd.Fix {
		if d.needsProfile {
			return installProfile()
		}
		notef("There is nothing for --fix to install. Any Fix above widens the sandbox, so it is yours to run.")
	}
	if d.failed {
		return exitStatus(1)
	}
	return nil
}

// installProfile installs the AppArmor profile through sudo.
func installProfile() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	script := display.Shell(self) + strings.TrimPrefix(apparmor.InstallCommand, "cplt")
	notef("Running: %s", script)
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.Stdin = os.Stdin
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the profile was not installed: %w", err)
	}
	notef("The profile is installed. Run cplt doctor again.")
	return nil
}

func (d *diagnosis) examine(c *cli) error {
	launch, err := sandbox.Begin()
	if err != nil {
		return err
	}
	defer launch.Close()
	p, err := c.policy("")
	if err != nil {
		return err
	}
	d.ok("Config is valid for " + display.Tilde(p.Dirs.Home, p.Dirs.Project) + ", preset " + p.Preset + ".")
	for _, warning := range p.Warnings {
		d.warn(warning, "")
	}
	if _, err := agentCommand(p, nil); err != nil {
		d.fail(err)
	} else {
		d.ok("Agent " + p.Agent.Name + " is " + display.Tilde(p.Dirs.Home, p.Agent.Path) + ".")
	}
	// A real launch, since a host may allow a namespace and refuse what is done in it.
	options := probeOptions(p, "true")
	p.Launch.Verbose = true // It then also names what only costs time.
	options.Warn = func(message string) { d.warn(message, "") }
	if outcome, err := launch.Run(p, options); err != nil {
		d.fail(err)
	} else if outcome.ExitCode != 0 {
		d.fail(fmt.Errorf("true ended with status %d in the sandbox: see what cplt exec -- true says",
			outcome.ExitCode))
	} else {
		d.ok("A sandbox starts: " + sandbox.Layers(p) + ".")
	}
	for _, tool := range []string{"git", "gh"} {
		if _, err := repo.HostTool(tool, p.Dirs.Project); err != nil {
			d.warn(err.Error(), "")
		}
	}
	d.examineNeeds(p)
	d.examinePath(p)
	return nil
}

// examinePath finds toolchains that are git checkouts.
// Only their programs are open, since a checkout may be somebody's work.
func (d *diagnosis) examinePath(p *policy.Policy) {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(filepath.SplitList(os.Getenv("PATH"))))) {
		root := filepath.Dir(symlinks.Of(dir).Path)
		if !filepath.IsAbs(dir) || filepath.Base(dir) != "bin" ||
			root == p.Dirs.Home || p.Files.GrantAt(root).Access.Has(policy.Exec) {
			continue
		}
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			root = display.Tilde(p.Dirs.Home, root)
			d.warn(root+" is a git checkout, so of it only bin is open. Its programs fail if they need the rest.",
				display.SetLocal("allow.exec", root, "--force"))
		}
	}
}

// examineNeeds finds what would stop the project's build.
func (d *diagnosis) examineNeeds(p *policy.Policy) {
	checkout := cmp.Or(p.LaunchCheckout(), policy.Checkout{Root: p.Dirs.Project})
	if result, err := detect.Project(checkout); err != nil {
		d.warn(err.Error(), "")
	} else {
		for _, finding := range result.Of(detect.Proposal) {
			d.examineProposal(p, finding)
		}
	}
	tools, _ := detect.MiseTools(p.Dirs.Project)
	for _, tool := range tools {
		if !miseHas(p, tool) {
			problem := fmt.Sprintf("%s wants %s %s, and mise cannot install in the sandbox.",
				tool.File, tool.Name, tool.Version)
			d.warn(problem, "mise install")
		}
	}
}

func (d *diagnosis) examineProposal(p *policy.Policy, finding detect.Finding) {
	private := p.Can().OwnNetwork
	port, _ := strconv.ParseUint(finding.Value, 10, 16)
	var missing bool
	switch finding.Key {
	case "sandbox.allow_localhost_any", "sandbox.allow_own_ports":
		missing = !private && !p.Allow.LocalhostAny
		if missing && p.Net.Forced {
			d.warn(finding.Why+" proxy.forced cancels allow_localhost_any, so random ports stay closed.",
				"cplt config set --local proxy.forced false")
			return
		}
	case "sandbox.allow_jvm_attach":
		missing = p.Can().OnlyGate && !p.Can().PrivateTemp && !p.Allow.JVMAttach
	case "sandbox.allow_docker":
		missing = !p.Allow.Docker
	case "allow.localhost":
		missing = !host.Localhost(p, uint16(port)).Passes() && (!private || defaults.ServicePort(uint16(port)))
	case "allow.registries":
		missing = !slices.Contains(p.Net.Registries, finding.Value)
	}
	if missing {
		fix := display.SetLocal(finding.Key, finding.Value) + when(finding.Key == "sandbox.allow_docker", " --force")
		d.warn(finding.File+": "+finding.Why, fix)
	}
}

// miseHas reports whether mise has installed a tool's version. Prefixes and aliases count, since they are symlinks
// there.
func miseHas(p *policy.Policy, tool detect.MiseTool) bool {
	name := strings.NewReplacer(":", "-", "/", "-", "@", "").Replace(tool.Name)
	installs := defaults.Expand(p, "$MISE_DATA_DIR/installs")
	_, err := os.Stat(filepath.Join(installs, name, cmp.Or(tool.Version, "latest")))
	return err == nil || tool.Version == "system"
}
