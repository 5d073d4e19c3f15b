package timing

import "time"

// SchemaPatterns is the most time that the patterns of a schema may take on one answer.
// A pattern with a lookahead is matched by backtracking, which no count of steps can bound.
const SchemaPatterns = 3 * time.Second
