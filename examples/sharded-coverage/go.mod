module example.test/signs

go 1.21
