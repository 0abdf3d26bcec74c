module twenty

go 1.18
