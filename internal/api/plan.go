package api

const afterKey = "after"

// BlockedByParents is the Kind of a wait for the tasks of --after.
const BlockedByParents = "after"
