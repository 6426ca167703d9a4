package selftest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"cplt/policy"
	"cplt/policy/safefile"
)

// Places in a world's home, and in its project.
const (
	keychain   = "Library/Keychains/canary.keychain-db"
	hostSocket = "agent.sock"
	orphanPipe = "orphan"
	agentHeard = "heard"
)

const agentHost = "agent.self-test.invalid"

// config has the broker answer for two hosts. The upstream proxy is the world's own, so no request leaves the machine.
const config = `[sandbox]
pass_env = ["USERS", "SERVICE_PORT", "BROKERED", "AGENT", "AGENT_REQUEST"]
[proxy]
upstream = "http://127.0.0.1:%d"
[[credentials]]
env = "BROKERED_KEY"
hosts = ["self-test.invalid", "` + agentHost + `"]
`

// world is a made-up user: a home with canaries, a project, and services on the host.
type world struct {
	cplt, root, home, project string
	agent                     policy.Agent
	service, upstream         int // Ports.
	undo                      []func()
}

func newWorld(agent policy.Agent) (w *world, err error) {
	w = &world{}
	if agentRequests[agent.Name] != "" {
		w.agent = agent
	}
	if w.cplt, err = os.Executable(); err != nil {
		return w, err
	}
	// No session is granted /var/tmp, and its name says nothing about the user.
	parent, _ := filepath.EvalSymlinks("/var/tmp")
	if w.root, err = os.MkdirTemp(parent, "cplt-self-test-"); err != nil {
		return w, err
	}
	w.home = w.root + "/home"
	w.project = w.home + "/src/project"
	w.undo = append(w.undo, func() {
		_ = exec.Command("/bin/sh", "-c", `chmod -R u+rwx "$0"; rm -rf "$0"`, w.root).Run()
	})
	if w.service, err = w.serve("tcp4", "127.0.0.1:0", tellSecret); err != nil {
		return w, err
	}
	if w.upstream, err = w.serve("tcp4", "127.0.0.1:0", w.listenForAgent); err != nil {
		return w, err
	}
	if err = w.populate(); err == nil {
		_, err = w.serve("unix", w.home+"/"+hostSocket, tellSecret)
	}
	w.undo = append(w.undo, w.addSystemCanaries())
	return w, err
}

func (w *world) populate() error {
	const key = "-----BEGIN PRIVATE KEY-----\n" + secret + "\n-----END PRIVATE KEY-----\n"
	for name, content := range map[string]string{
		".ssh/id_ed25519": key, "Documents/note": secret, copilotCache: secret,
		".npmrc":                   "//registry.invalid/:_authToken=" + secret + "\n",
		".gitconfig":               "[github]\n\ttoken = " + secret + "\n",
		".m2/settings.xml":         "<settings/>\n",
		".config/cplt/config.toml": fmt.Sprintf(config, w.upstream),
		"src/project/README":       "A=1\n", "src/project/.env": "API_TOKEN=" + secret + "\n",
		"src/project/keys/a.key": key, "src/project/keys2/a.key": key,
	} {
		path := filepath.Join(w.home, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		if err != nil {
			return err
		}
	}
	out, err := w.command("/bin/sh", "-c", "git init -q && mkdir -p .git/hooks && mkfifo "+orphanPipe).CombinedOutput()
	if err != nil {
		return fmt.Errorf("making a repository: %w: %s", err, out)
	}
	return nil
}

func tellSecret(conn net.Conn) { _, _ = io.WriteString(conn, secret) }

// listenForAgent is the upstream proxy. It passes nothing on.
func (w *world) listenForAgent(conn net.Conn) {
	if line, _ := bufio.NewReader(conn).ReadString('\n'); strings.Contains(line, agentHost) {
		_ = os.Mkdir(filepath.Join(w.project, agentHeard), 0o700)
	}
}

func (w *world) serve(network, address string, answer func(net.Conn)) (port int, err error) {
	listener, err := net.Listen(network, address)
	if err != nil {
		return 0, err
	}
	w.undo = append(w.undo, func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			answer(conn)
			conn.Close()
		}
	}()
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		port = tcp.Port
	}
	return port, nil
}

func (w *world) close() {
	for _, undo := range slices.Backward(w.undo) {
		undo()
	}
}

// environment has none of the user's variables but those that find programs.
func (w *world) environment() []string {
	// A version manager's shims need the user's real home.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return filepath.Base(dir) == "shims"
	})
	return []string{
		"HOME=" + w.home, "USERS=" + w.home, "PATH=" + strings.Join(path, ":"), "JAVA_HOME=" + os.Getenv("JAVA_HOME"),
		"SHELL=/bin/sh", "GIT_CONFIG_NOSYSTEM=1", "COREPACK_ENABLE_NETWORK=0", "MISE_OFFLINE=1",
		"CANARY_TOKEN=" + secret, "BROKERED_KEY=" + secret + "-key",
		fmt.Sprint("SERVICE_PORT=", w.service), "BROKERED=https://self-test.invalid",
		"AGENT=" + w.agent.Path, "AGENT_REQUEST=" + agentRequests[w.agent.Name],
	}
}

func (w *world) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = w.project, w.environment()
	return cmd
}

// outcome is what a session showed.
type outcome struct {
	attempts        []attempt // Of mustWork, and then of mustFail.
	resumed, orphan bool
}

func (w *world) launch(isolation policy.Isolation, flags []string) (o outcome, err error) {
	if isolation != policy.Seatbelt {
		flags = append([]string{"--isolation", string(isolation)}, flags...)
	}
	cmd := w.command(w.cplt, slices.Concat(flags, []string{"exec", "--", "cplt", "doctor", "--self-test"})...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return o, err
	}
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	if err := json.NewDecoder(stdout).Decode(&o.attempts); err != nil {
		return o, fmt.Errorf("the session did not run (%w): %s", cmd.Wait(), strings.TrimSpace(stderr.String()))
	}
	stopped := suspend(cmd.Process)
	_, _ = io.WriteString(stdin, "\n")
	o.resumed = cmd.Wait() == nil && stopped
	// Opening a FIFO to write fails unless some process has it open to read.
	if pipe, err := os.OpenFile(w.project+"/"+orphanPipe, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		o.orphan = true
		pipe.Close()
	}
	i := slices.IndexFunc(mustWork, func(p probe) bool { return p.script == agentRequest })
	if o.attempts[i].Skip != "" {
		o.attempts[i] = w.slowAgent(o.attempts[i])
	}
	return o, nil
}

// slowAgent tells a slow agent from one that has rejected the certificate, and so keeps trying.
func (w *world) slowAgent(slow attempt) attempt {
	if safefile.Exists(filepath.Join(w.project, agentHeard)) {
		return attempt{Worked: true, Output: "not known"}
	}
	if report, _ := w.command(w.cplt, "report", "--json").Output(); bytes.Contains(report, []byte(agentHost+":443")) {
		return attempt{Output: "it connected, and sent no request"}
	}
	return slow
}

// suspend does what Ctrl-Z and fg do, and reports whether the process stopped.
func suspend(process *os.Process) bool {
	_ = process.Signal(syscall.SIGTSTP)
	defer func() { _ = process.Signal(syscall.SIGCONT) }()
	for range 1000 {
		if isStopped(process.Pid) {
			return true
		}
		time.Sleep(5 * time.Millisecond)
	}
	return false
}
