build/tests: tests.cc
	mkdir -p build
	$(CXX) -std=c++17 $(CPPFLAGS) $< -o $@ $(LDFLAGS) -lgtest_main -lgtest -lpthread
