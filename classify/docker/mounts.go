package docker

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/mount"

	"cplt/classify"
	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/display"
)

// parseBind reads the value of docker run -v.
func parseBind(bind string) (mount.Mount, error) {
	parts := strings.SplitN(bind, ":", 3)
	if len(parts) == 1 {
		return mount.Mount{Type: mount.TypeVolume, Target: bind}, nil
	}
	m := mount.Mount{Type: mount.TypeVolume, Source: parts[0], Target: parts[1]}
	if path.IsAbs(m.Source) {
		m.Type, m.BindOptions = mount.TypeBind, &mount.BindOptions{CreateMountpoint: true}
	}
	for option := range strings.SplitSeq(strings.Join(parts[2:], ""), ",") {
		switch option {
		case "ro":
			m.ReadOnly = true
		case "nocopy":
			m.VolumeOptions = &mount.VolumeOptions{NoCopy: true}
		case "", "rw", "z", "Z", "cached", "delegated", "consistent", "private", "rprivate": // None matters to a copy.
		default:
			return m, fmt.Errorf("the mount option %q is not let through", option)
		}
	}
	return m, nil
}

func (j Judge) mount(m mount.Mount) classify.Verdict {
	verdict := first(mountTarget(m.Target), fields(unlisted(&m, mountFields)))
	switch m.Type {
	case mount.TypeBind:
		if m.BindOptions != nil &&
			!slices.Contains([]mount.Propagation{"", "private", "rprivate"}, m.BindOptions.Propagation) {
			return refuse(RuleMount, "Mount propagation would tie a container's mounts to the host's.", "")
		} else if !path.IsAbs(m.Source) {
			return malformed(fmt.Errorf("the mount's source %.100q is not an absolute path", m.Source))
		}
		// A hidden file is a symlink inside, which would lead to another reason.
		if named := j.Copy(path.Clean(m.Source)); named.Rule == files.RuleSecretFiles || named.Rule == files.RuleDeny {
			return named
		}
		return first(verdict, j.Copy(j.Resolve(m.Source)))
	case mount.TypeVolume, "":
		if m.VolumeOptions != nil {
			verdict = first(verdict, labels(m.VolumeOptions.Labels), fields(unlisted(m.VolumeOptions, "NoCopy Labels")))
		}
		return first(verdict, name(m.Source, true))
	case mount.TypeTmpfs:
		return first(verdict, fields(unlisted(m.TmpfsOptions, "SizeBytes Mode")))
	}
	return refuse(RuleMount, fmt.Sprintf("A mount of the type %.20q is not let through.", m.Type), "")
}

// mountTarget keeps out the separators, since Podman joins a mount's parts into one string and splits it again.
func mountTarget(target string) classify.Verdict {
	if !path.IsAbs(target) || strings.ContainsAny(target, ",:\"\n\r\x00") {
		return refuse(RuleMount,
			fmt.Sprintf("The target %.100q must be an absolute path with no comma, colon or quote.", target), "")
	}
	return pass
}

func tmpfsOptions(options string) classify.Verdict {
	for option := range strings.SplitSeq(options, ",") {
		name, _, _ := strings.Cut(option, "=")
		harmless := strings.Split(" rw ro exec noexec nosuid nodev noatime size mode uid gid nr_inodes", " ")
		if !slices.Contains(harmless, name) {
			return refuse(RuleMount, fmt.Sprintf("The tmpfs option %.50q is not let through.", option), "")
		}
	}
	return pass
}

// Copy says whether a container may get a copy of a path, which has its symlinks resolved.
func (j Judge) Copy(source string) classify.Verdict {
	p := j.Policy
	within := func(dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && policy.Within(source, dir) })
	}
	because := func(reason, instead string) classify.Verdict {
		return refuse(RuleMount, display.Tilde(p.Dirs.Home, source)+" cannot be mounted. "+reason, instead)
	}
	grant := p.Files.GrantAt(source)
	_, denied := files.Denied(p.Files.Deny, source)
	switch {
	case slices.Contains([]string{"docker.sock", "podman.sock", "containerd.sock"}, path.Base(source)):
		return because("The daemon's socket would give a container the whole machine.",
			"cplt itself removes the session's containers.")
	case policy.Within(p.Dirs.Home, source), within("/proc", "/sys", "/dev"):
		return because("It would show a container the host.", "Mount a folder of the project.")
	case within(j.Scratch) && !denied:
		return pass
	// With mounts, the copy is read from the sandbox's own /tmp and /etc.
	case p.Can().Mounts && within("/tmp", "/etc") && grant.Path == "" && !within(p.Dirs.Home) && !denied:
		return pass
	}
	// Without mounts a system folder can hold what is closed, as a Mac's /System holds every home.
	system := grant.Rule == policy.RuleSystem && (p.Can().Mounts || within("/usr/share", "/private/var/db/timezone"))
	v := files.Judge(p, j.PathStates, source, policy.Read)
	if !v.Passes() {
		v.Reason = display.Tilde(p.Dirs.Home, source) + " cannot be mounted. " + v.Reason
	} else if !grant.Chosen() && !system {
		return because("Only the project, granted folders, temporary files and the system's are copied.",
			"Use a named volume.")
	}
	return v
}
