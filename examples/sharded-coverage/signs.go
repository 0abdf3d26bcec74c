package signs

func Sign(number int) string {
	if number < 0 {
		return "-"
	}
	return "+"
}
