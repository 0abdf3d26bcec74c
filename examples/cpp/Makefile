CXXFLAGS ?= -O2 -g

all: $(patsubst %.cc,build/%,$(wildcard benchmark_*.cc))

build/%: %.cc library.h
	mkdir -p build
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) $< -o $@ $(LDFLAGS) -lbenchmark -lpthread
