package detect

import (
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"cplt/policy"
)

// batchSize is how many files are read at once, before looking at what is still worth reading.
const batchSize = 256

// Project scans the files of a checkout that git does not ignore.
// A folder outside git is a Checkout with only a Root.
func Project(checkout policy.Checkout) (*Result, error) {
	members := readWorkspace(checkout.Root)
	var result Result
	err := listFiles(checkout, func(paths string) {
		for batch := range slices.Chunk(candidates(paths, detectors()), batchSize) {
			result.scan(checkout.Root, members, batch)
		}
	})
	// The advice about a lone Dockerfile is moot once Docker is proposed.
	if result.has(docker("")) {
		result.Findings = slices.DeleteFunc(result.Findings, func(f Finding) bool { return f.Why == loneDockerfile })
	}
	return &result, err
}

// scan reads files in parallel, and adds what they hold in their order.
func (r *Result) scan(root string, members workspace, batch []candidate) {
	hits := make([][]hit, len(batch))
	var workers sync.WaitGroup
	for first, step := 0, runtime.GOMAXPROCS(0); first < step; first++ {
		workers.Go(func() {
			for i := first; i < len(batch); i += step {
				hits[i] = examine(root, batch[i].path, members, slices.DeleteFunc(batch[i].detectors, r.exhausts))
			}
		})
	}
	workers.Wait()
	for i, candidate := range batch {
		for _, hit := range hits[i] {
			r.add(hit.tool, candidate.path, hit.findings...)
		}
	}
}

// exhausts reports whether the result already holds all that a detector could find.
func (r *Result) exhausts(d *detector) bool {
	return d.read == nil && r.hasTool(d.tool) &&
		!slices.ContainsFunc(d.finds, func(f Finding) bool { return !r.has(f) })
}

type hit struct {
	tool     string
	findings []Finding
}

func examine(root, name string, members workspace, detectors []*detector) []hit {
	if len(detectors) == 0 || isForeign(name, members) {
		return nil
	}
	file, err := open(root, name)
	var hits []hit
	for _, d := range detectors {
		var found *hit
		if err == nil {
			found, err = d.apply(file, members)
		}
		if found != nil {
			hits = append(hits, *found)
		}
	}
	// git also lists tracked files that have been deleted.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		hits = append(hits, hit{findings: []Finding{skipped(name, err)}})
	}
	return hits
}

// apply returns nil when the detector does not recognise the file.
func (d *detector) apply(file *file, members workspace) (*hit, error) {
	ok, err := d.recognises(file)
	if !ok {
		return nil, err
	}
	if file.behindSymlink() {
		return nil, errSymlink
	}
	var more []Finding
	if d.read != nil {
		more, err = d.read(file)
	}
	findings := slices.Concat(d.finds, more)
	for i, finding := range findings {
		// A stray file deep in the tree is too little reason to open the sandbox that far.
		if finding.Key == keyDocker && !members.owns(file.path) {
			findings[i].Kind = Optional
		}
	}
	return &hit{d.tool, findings}, err
}

func skipped(name string, err error) Finding {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Finding{Kind: Warning, Value: name, Why: "skipped it: " + err.Error(), File: name}
}
