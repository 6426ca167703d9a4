package resolve

import (
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/symlinks"
)

// borrowedObjects opens the object folders without which a repository has no history.
func (l *Layers) borrowedObjects(members []member) (grants []policy.Grant, err error) {
	for _, m := range members {
		folders := repo.Alternates(m.CommonDir)
		if len(folders) == 0 {
			continue
		}
		own, err := m.Borrowed(m.unseen)
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			if slices.Contains(own, folder) && filepath.Base(folder) == "objects" && l.checkRoute(folder) == nil {
				grants = append(grants, policy.Grant{Path: folder, Access: policy.Read, Rule: policy.RuleBorrowed})
			}
		}
	}
	return grants, nil
}

// warnOfClosedObjects explains what git would call a bad object.
func (l *Layers) warnOfClosedObjects(p *policy.Policy) {
	for _, r := range p.Repos {
		for _, folder := range repo.Alternates(r.CommonDir) {
			if p.Files.GrantAt(symlinks.Of(folder).Path).Access == 0 {
				l.warn("%s borrows git objects from %s, which is missing or could be an agent's choice. "+
					"If it is yours: %s",
					r.Root, folder, display.Shell("cplt", "config", "set", "--local", "allow.read", folder))
			}
		}
	}
}
