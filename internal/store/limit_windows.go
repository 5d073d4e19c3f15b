package store

import "math"

func maxFileBytes() uint64 { return math.MaxUint64 }
