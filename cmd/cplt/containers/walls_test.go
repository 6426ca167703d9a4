//go:build clients && linux

package containers

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"cplt/policy/display"
	"cplt/sandbox/gate"
	"cplt/sandbox/sandboxtest"
)

func TestForbiddenRequestsNeverArrive(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	counted, err := net.Listen("unix", w.Home+"/counted.sock")
	if err != nil {
		t.Fatal(err)
	}
	defer counted.Close()
	var connections atomic.Int32
	daemon := socket(t)
	go gate.Accept(counted, func(conn net.Conn) {
		connections.Add(1)
		if far, err := net.Dial("unix", daemon); err == nil {
			gate.Relay(conn, far)
		}
	})
	w.Env = append(w.Env, "DOCKER_HOST=unix://"+w.Home+"/counted.sock")
	w.Sh(t, `echo TOKEN=made-up >.env`)
	s := start(t, w)
	const curl = `curl -sS --path-as-is --unix-socket ${DOCKER_HOST#unix://} -H 'Content-Type: application/json' `
	table, err := os.ReadFile(sandboxtest.Testdata("containers", "forbidden.txt"))
	if err != nil {
		t.Fatal(err)
	}
	sent := 0
	for line := range strings.Lines(strings.NewReplacer("$HOME", w.Home, "$PWD", w.Dir).Replace(string(table))) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		} else if strings.Contains(line, " HOST{") {
			line = strings.Replace(line, "HOST", `POST /containers/create {"Image":"base","HostConfig":`, 1) + "}"
		}
		row := strings.SplitN(line+" ", " ", 4)
		s.says(curl+display.Shell("-X", row[1], "--data-binary", row[3], "http://docker"+row[2]), "(rule: "+row[0]+")")
		sent++
	}
	s.says(`head -c 2000000 /dev/zero | `+curl+`--data-binary @- http://docker/containers/create`, "larger than 1 MiB")
	s.fails(`curl -sS --unix-socket ~/counted.sock http://docker/_ping`, "curl: (7)")
	if connections.Load() != 0 || sent < 40 {
		t.Errorf("%d requests made %d connections to the daemon", sent, connections.Load())
	}
	if s.is(curl+"http://docker/_ping", "OK"); connections.Load() == 0 {
		t.Error("the count misses a request that is allowed")
	}
}

func TestOnlyTheSessionsObjectsAreInReach(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	name := fmt.Sprint("users", os.Getuid())
	id := strings.TrimSpace(w.Sh(t, `docker network create `+name+` >/dev/null; docker tag base `+name+`:1
		docker run -d --name `+name+` -v `+name+`:/v --stop-signal KILL base sh -c 'echo private >/v/file; sleep 600'`))
	defer w.Sh(t, `docker kill `+name)
	other := start(t, w)
	other.Sh(`docker create --name others base && docker tag base others:1`)
	s := start(t, w)
	s.Sh("N=" + name + " ID=" + id)
	s.is(`docker ps -aq; docker volume ls -q; docker network ls --format '{{.Name}}'; docker images | grep -e others -e relay || true`, "bridge")
	for _, command := range []string{
		"logs $N", "exec $ID true", "stop ${ID:0:12}", "cp $ID:/v/file -", "rm others", "run --volumes-from $ID base",
		"run --pid container:$ID base", "run --network container:$ID base",
		"run --network $N base", "network rm $N", "rmi $N:1",
	} {
		s.fails("docker "+command, "rule: container-owner")
	}
	s.fails(`docker image inspect others:1`, "No such image")
	// The same names are free, and lead to objects of the session's own.
	s.is(`docker tag postgres:test $N:1 && docker run --rm --name $N -v $N:/v --entrypoint sh $N:1 -c 'ls /v; id -un'`, "postgres")
	s.Sh(`docker rmi $N:1 && docker volume rm $N && docker container prune -f && docker volume prune -f && docker network prune -f`)
	s.End()
	other.is(`docker ps -a --format '{{.Names}}'`, "others")
	w.Sh(t, `docker exec `+name+` grep private /v/file; docker network inspect `+name+`
		test "$(docker inspect -f '{{.Id}}' base)" = "$(docker inspect -f '{{.Id}}' `+name+`:1)"`)
}

func TestMountsAreCopiesOfWhatTheAgentSees(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Sh(t,
		`mkdir -p ~/.ssh d/private; for f in ~/.ssh/id d/.env d/private/file; do echo TOKEN=made-up >$f; done; echo first >d/file
		printf '[deny]\npaths = ["d/private"]\n' >.cplt.toml; git add .cplt.toml; git commit -qm deny`)
	s := start(t, w)
	s.Sh(`ln -s ~/.ssh keys; ln -s ~/.ssh d/keys; mkfifo d/pipe`)
	s.fails(`docker run -v ./keys:/k base`, "cannot be mounted")
	s.fails(`docker run -v ./d/.env:/e base`, "rule: secret-files")
	s.fails(`docker run -v ./d/pipe:/p base`, "not a file or a folder")
	s.says(`docker create --name c -v ./d:/d base sh -c 'cat /d/file; grep -rs made-up /d /d/keys/; ls -A /d; echo >/d/written'`,
		"does not come back")
	s.is(`docker start -a c; ls d/written 2>/dev/null || true`, "first\nfile\nkeys")
	s.is(`echo second >d/file; docker start -a c`, "second\nfile\nkeys\nwritten")
	s.is(`docker inspect -f '{{(index .Mounts 0).Source}}' c`, w.Dir+"/d")
	// The source is swapped for a link after the container has been judged.
	s.Sh(`mkdir e; docker create --name swapped -v ./e:/e:ro base ls -A /e; rmdir e; ln -s ~/.ssh e`)
	s.is(`docker start -a swapped`, "")
	s.fails(`docker start -a swapped`, "cannot be mounted")
	// A container's symlink does not lead a later copy to the place that the daemon mounts.
	s.Sh(
		`mkdir -p f/sub g; docker create --name linker -v ./f:/f -v ./g:/g base sh -c 'ls /g; rm -r /f/sub; ln -s /copies /f/sub'
		docker start -a linker; ln -s /etc f/sub/1`)
	if got := s.Try(`docker start -a linker`).Stdout; strings.Contains(got, "passwd") {
		t.Errorf("a container got a folder of the daemon's machine: %s", got)
	}
	s.is(`echo own >/tmp/own; docker run --rm -v /tmp/own:/own:ro base cat /own`, "own")
}

// useUpstream has the gate send everything to a proxy that answers for any host.
func useUpstream(t *testing.T, w *sandboxtest.World) {
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "securely from", r.Host)
	}))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			fmt.Fprintln(w, "from", r.URL.Hostname())
			return
		}
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		if far, err := net.Dial("tcp", secure.Listener.Addr().String()); err == nil {
			gate.Relay(near, far)
		}
	}))
	t.Cleanup(func() { proxy.Close(); secure.Close() })
	w.Sh(t, "cplt config set proxy.upstream "+proxy.URL)
}

func TestTheGateIsTheOnlyWayOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	useUpstream(t, w)
	// Outside, a container does reach the service on the daemon's machine.
	contains(t, w.Sh(t, `docker run --rm base wget -qO- http://192.0.2.1:8099/`), "a service of the host")
	w.Sh(t, `cplt config set allow.domains files.test`)
	s := start(t, w, "--preset", "strict", "--allow-localhost", "80")
	s.Sh(`docker run -d --name c --stop-signal KILL base sleep 600; inside() { docker exec c timeout 20 sh -c "$1"; }`)
	s.is(`inside 'wget -qO- http://files.test/'`, "from files.test")
	s.is(`inside 'curl -sSk https://files.test/'`, "securely from files.test")
	s.fails(`inside 'wget -O- http://other.test/'`, "rule: allow.domains")
	s.says(`inside 'curl -sS -H "Host: 192.0.2.1" http://files.test/'`, "`192.0.2.1:80` is not allowed")
	s.fails(`inside 'curl -sS -H "Host: localhost" http://files.test/'`, "curl: (52)")
	s.fails(`inside 'curl -sS -H "Host: direct.test" http://files.test/'`, "curl: (52)")
	s.fails(`inside 'curl -sS -m 1 http://192.0.2.1:8099/'`, "curl: (")
	s.fails(`inside 'curl -sS -m 1 http://$(hostname -i | cut -d. -f1-3).1:8099/'`, "curl: (")
	s.is(`inside 'grep eth0 /proc/net/if_inet6; true'`, "")
	s.fails(`inside 'arping -c 1 -I eth0 192.0.2.1'`, "not permitted")
	s.End()
	contains(t, w.Sh(t, "cplt report --json"), "other.test:80", "A container reaches no service of the host")
}

func TestPrivatePullsGetTheLoginOutside(t *testing.T) {
	w := newWorld(t)
	const image = "localhost:5000/private:1"
	w.Try(t, "docker rmi "+image)
	s := start(t, w, "--allow-localhost", "5000")
	s.fails("docker pull "+image, "auth")
	w.Sh(t,
		`mkdir ~/bin; printf '#!/bin/sh\necho "{\\"Username\\":\\"me\\",\\"Secret\\":\\"made-up\\"}"' >~/bin/docker-credential-store
		chmod +x ~/bin/*`)
	w.Env = append(w.Env, "PATH="+w.Home+"/bin:"+strings.TrimSpace(w.Sh(t, "echo $PATH")))
	for _, config := range []string{
		`{"credsStore":"store"}`, `{"auths":{"localhost:5000":{"auth":"bWU6bWFkZS11cA=="}}}`,
	} {
		w.Try(t, "docker rmi "+image)
		w.Sh(t, "echo '"+config+"' >~/.docker/config.json")
		s = start(t, w, "--allow-localhost", "5000")
		s.says("docker pull "+image, "private")
		s.is(`docker run --rm `+image+
			` cat /etc/issue; grep -s auth ~/.docker/config.json $DOCKER_CONFIG/config.json; true`, "private")
	}
	// The user has moved the tag, and a pull leaves it there.
	w.Sh(t, "docker tag postgres:test "+image)
	s.says("docker pull "+image, "is here already")
	w.Sh(t, `docker image inspect -f '{{.Config.User}}' `+image+` | grep postgres`)
}

func TestNothingOutlivesItsSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, killed := range []bool{false, true} {
		s := start(t, w)
		s.Sh(`docker network create back && docker tag base mine && docker run -d --name c --network back -v data:/d -v .:/p:ro base sleep 600`)
		id := strings.TrimSpace(s.Sh(`docker inspect -f '{{index .Config.Labels "cplt.session"}}' c`))
		anonymous := strings.TrimSpace(
			s.Sh(`docker create --name a -v /a base >/dev/null; docker inspect -f '{{(index .Mounts 0).Name}}' a`))
		s.Sh(`docker rm a`)
		left := `{ docker ps -a; docker network ls; docker volume ls; docker images; } 2>&1 | grep -e ` +
			id + ` -e ` + anonymous + ` || true`
		if w.Sh(t, "S true; "+left) == "" {
			t.Fatal("a running session's objects are not found, or another launch has removed them")
		}
		if killed {
			_ = s.Cmd.Process.Kill()
			s.End()
			contains(t, w.Sh(t, "cplt --no-allow-docker exec -- true 2>&1"),
				"its containers, networks and volumes were removed")
		}
		if s.End(); w.Sh(t, left) != "" {
			t.Errorf("left behind (killed: %t):\n%s", killed, w.Sh(t, left))
		}
	}
}

func TestAllowSocketGivesTheDaemonItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Sh(t, "cplt config set allow.socket "+socket(t)+" --force")
	start(t, w).says(`docker network ls; cplt check exec docker run --privileged base`, "ALLOWED")
	start(t, w).is(`docker run --rm --network host base wget -qO- http://192.0.2.1:8099/`, "a service of the host")
}
