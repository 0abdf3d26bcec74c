NVCC ?= nvcc
NVCCFLAGS ?= -O2

comma := ,
# nvcc takes the linker's own options only behind -Xlinker.
LINK = $(subst -Wl$(comma),-Xlinker ,$(LDFLAGS))

build/benchmark_saxpy: benchmark_saxpy.cu
	mkdir -p build
	$(NVCC) $(CPPFLAGS) $(NVCCFLAGS) $< -o $@ $(LINK) -lbenchmark -lpthread
