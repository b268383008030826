package human

import "fmt"

// Tokens writes a count with three or four figures, as in 42.0k.
func Tokens(n int64) string {
	value, units := float64(n), "kMG"
	for i := 0; value >= 999.95 && i < len(units); i++ {
		if value /= 1000; value < 999.95 || i == len(units)-1 {
			return fmt.Sprintf("%.1f%c", value, units[i])
		}
	}
	return fmt.Sprint(n)
}
