package app

// Closest returns the candidate that word looks like a misspelling of, or "".
func Closest(word string, candidates []string) (best string) {
	word, least := fold(word), 3
	for _, candidate := range candidates {
		allowed := 2
		if len(word) <= 4 || len(candidate) <= 4 {
			allowed = 1 // two edits make any short word into another
		}
		if len(word) > len(candidate)+allowed {
			continue
		}
		if d := distance(word, fold(candidate)); d <= allowed && d < least {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps between two words.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
