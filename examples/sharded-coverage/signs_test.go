package signs

import "testing"

func TestBelowZero(t *testing.T) {
	if Sign(-1) != "-" {
		t.Error("wrong sign")
	}
}

func TestAboveZero(t *testing.T) {
	if Sign(1) != "+" {
		t.Error("wrong sign")
	}
}
