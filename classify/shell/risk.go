package shell

import (
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
)

// operationsTool is a program that changes running systems.
type operationsTool struct {
	name    string
	affects string
	valued  string // Its options that take the next word and may precede the verb.
	changes string // The verbs that change something; "a_b" is a verb with its subcommand.
	reads   string // Set where the verb follows any number of groups: the verbs that end the search.
}

const terraformChanges = "apply destroy import taint untaint force-unlock refresh state_rm state_mv state_push " +
	"state_replace-provider workspace_delete"

var operationsTools = []operationsTool{
	{
		name: "kubectl", affects: "a cluster",
		valued: "-n --namespace --context --cluster --kubeconfig --user -s --server --token --as --as-group " +
			"--as-uid -v --v --request-timeout" +
			" --cache-dir --certificate-authority --client-certificate --client-key --tls-server-name --username " +
			"--password -f --filename -l --selector -o --output",
		changes: "annotate apply attach autoscale cordon cp create debug delete drain edit exec expose label patch " +
			"replace run scale set taint uncordon" +
			" rollout_restart rollout_undo rollout_pause rollout_resume certificate_approve " +
			"certificate_deny auth_reconcile",
	},
	{
		name: "helm", affects: "a cluster",
		valued: "-n --namespace --kube-context --kubeconfig --kube-apiserver --kube-token " +
			"--kube-as-user --kube-as-group --kube-ca-file --registry-config --repository-cache " +
			"--repository-config --burst-limit --qps",
		changes: "install upgrade uninstall un delete del rollback push test",
	},
	{name: "terraform", affects: "infrastructure", changes: terraformChanges},
	{name: "tofu", affects: "infrastructure", changes: terraformChanges},
	{
		name: "gcloud", affects: "cloud resources",
		valued: "--project --account --configuration --format --verbosity --region --zone " +
			"--impersonate-service-account --billing-project",
		changes: "add add-* apply cancel cp create delete deploy destroy disable enable execute import mv patch " +
			"promote publish remove remove-* replace reset resize" +
			" restart restore resume rm rollback rsync set-* start stop submit suspend " +
			"undelete update update-* upgrade",
		reads: "config auth components help topic list describe read ls cat",
	},
	{
		name: "nais", affects: "a Nais environment",
		valued: "-t --team -e --environment -n --namespace -c --context --config",
		changes: "add apply create delete deploy grant migrate prepare remove restart revoke rotate scale set start " +
			"stop trigger unset update enable-audit",
		reads: "config defaults device kubeconfig help list get status log logs describe validate",
	},
}

// Risk judges one command under the shell guard.
func Risk(mode policy.Mode, c Command) classify.Verdict {
	subject, reason := findRisk(c)
	if reason == "" {
		return classify.Allow(c.Name())
	}
	verdict := classify.Verdict{Subject: subject, Rule: "shell_guard.mode", Reason: reason}.Under(mode)
	if !verdict.Passes() {
		verdict.Fix = "cplt config set --local shell_guard.mode audit"
	}
	return verdict
}

func findRisk(c Command) (subject, reason string) {
	name, args := c.Name(), c.Argv[1:]
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	switch {
	case c.Unread:
		return name, "Its script is too intricate for the shell guard to read."
	case c.Downloaded && runsInput(c):
		return "download | " + name, "It runs code from the network that nobody has read."
	case name == "rm" && slices.ContainsFunc(args, isRecursive):
		return "rm -r", "It removes folders with all that they hold."
	case slices.ContainsFunc(args, changesNothing):
		return "", ""
	}
	for _, tool := range operationsTools {
		if tool.name != name {
			continue
		}
		if verb := tool.change(args); verb != "" {
			return name + " " + verb, "It changes " + tool.affects + "."
		}
	}
	return "", ""
}

func isRecursive(arg string) bool {
	if strings.HasPrefix(arg, "--") {
		return strings.HasPrefix(arg, "--r") // No other long option starts so.
	}
	return isOption(arg) && strings.ContainsAny(arg, "rR")
}

func changesNothing(arg string) bool {
	idle := []string{"-h", "-help", "--help", "--dry-run", "--dry-run=client", "--dry-run=server", "--dry-run=true"}
	return slices.Contains(idle, arg)
}

// change returns the words that name a changing command, or "".
func (t operationsTool) change(args []string) string {
	var words []string
	for i := 0; i < len(args); i++ {
		if slices.Contains(strings.Fields(t.valued), args[i]) {
			i++
			continue
		}
		if isOption(args[i]) {
			continue
		}
		words = append(words, args[i])
		verb := strings.Join(words, "_")
		if t.reads != "" {
			verb = args[i]
		}
		stem, _, _ := strings.Cut(verb, "-")
		switch changes := strings.Fields(t.changes); {
		case slices.Contains(changes, verb) || slices.Contains(changes, stem+"-*"):
			return strings.Join(words, " ")
		case slices.Contains(strings.Fields(t.reads), verb) || len(words) > 8:
			return ""
		}
	}
	return ""
}

// runsInput reports whether a command runs its standard input, or a substitution, as a program.
func runsInput(c Command) bool {
	name, args := c.Name(), c.Argv[1:]
	switch {
	case name == "eval" || name == "source" || name == ".":
		return true
	case isShell(name):
		operands, _ := shellOperands(args)
		fromStdin := slices.ContainsFunc(args[:len(args)-len(operands)], func(arg string) bool {
			return !strings.HasPrefix(arg, "--") && isOption(arg) && strings.Contains(arg, "s")
		})
		return fromStdin || len(operands) == 0 || isStream(operands[0])
	case slices.Contains([]string{"python", "node", "perl", "ruby"}, strings.TrimRight(name, "0123456789.")):
		for len(args) > 0 && slices.Contains([]string{"-u", "-B", "-I", "-O", "-s", "-w"}, args[0]) {
			args = args[1:]
		}
		return len(args) == 0 || args[0] == "-" || isStream(args[0])
	}
	return false
}

func isStream(word string) bool {
	return word == "/dev/stdin" || strings.HasPrefix(word, "$(") ||
		strings.HasPrefix(word, "<(") || strings.HasPrefix(word, "`")
}

// Finding is a risky command.
type Finding struct {
	classify.Verdict
	Command
}

// Risks returns what the shell guard finds in a shell's command line. It leaves
// out what will reach a shim of its own, which sees the real arguments.
func Risks(mode policy.Mode, shell Command, hasShim func(name string) bool) []Finding {
	var findings []Finding
	for _, c := range commands(shell, hasShim) {
		verdict := Risk(mode, c)
		if verdict.Decision != classify.Allowed && (isShell(c.Name()) || !hasShim(c.Argv[0])) {
			findings = append(findings, Finding{verdict, c})
		}
	}
	return findings
}
