package api

// Installed is the output of skill install.
type Installed struct {
	// OK means that every copy is now this build's.
	OK     bool        `json:"ok"`
	Copies []SkillCopy `json:"copies"`
	// Hint is the next step after a copy has failed.
	Hint string `json:"hint,omitempty"`
}

// SkillCopy is the skill's file in one folder.
type SkillCopy struct {
	Path  string     `json:"path"`
	State SkillState `json:"state"`
	Error *string    `json:"error"`
}

// SkillState is what an install did to a copy.
type SkillState string

// The states. A current or an edited copy was left alone.
const (
	SkillInstalled SkillState = "installed"
	SkillUpdated   SkillState = "updated"
	SkillCurrent   SkillState = "current"
	SkillEdited    SkillState = "edited"
	SkillFailed    SkillState = "failed"
)
