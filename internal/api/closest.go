package api

import "strings"

// Closest returns the candidate that word looks like a misspelling of, or "".
func Closest(word string, candidates []string) (closest string) {
	const maxEdits = 2
	word = NormalizeKey(word)
	fewestEdits := maxEdits + 1
	for _, candidate := range candidates {
		allowedEdits := maxEdits
		if len(word) <= 4 || len(candidate) <= 4 {
			allowedEdits = 1 // two edits make any short word into another
		}
		if len(word) > len(candidate)+allowedEdits {
			continue
		}
		if edits := editDistance(word, NormalizeKey(candidate)); edits <= allowedEdits && edits < fewestEdits {
			closest = candidate
			fewestEdits = edits
		}
	}
	return closest
}

// NormalizeKey makes keys equal that differ only in case and separators.
func NormalizeKey(key string) string {
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune("_- ", c) {
			return -1
		}
		return c
	}, strings.ToLower(key))
}

// editDistance counts the insertions, deletions, replacements and swaps between two words.
func editDistance(a, b string) int {
	// edits[i][j] is the distance between a[:i] and b[:j].
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		for j := range edits[i] {
			if i == 0 || j == 0 {
				edits[i][j] = i + j
				continue
			}
			if a[i-1] == b[j-1] {
				edits[i][j] = edits[i-1][j-1]
				continue
			}
			edits[i][j] = min(edits[i-1][j], edits[i][j-1], edits[i-1][j-1]) + 1
			swapped := i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]
			if swapped {
				edits[i][j] = min(edits[i][j], edits[i-2][j-2]+1)
			}
		}
	}
	return edits[len(a)][len(b)]
}
