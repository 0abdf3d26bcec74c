// y = a * x + y, timed by the GPU's own clock.
#include <benchmark/benchmark.h>
#include <cuda_runtime.h>

__global__ void Saxpy(float a, const float* x, float* y, size_t count) {
  size_t step = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) {
    y[i] = a * x[i] + y[i];
  }
}

static void BM_Saxpy(benchmark::State& state) {
  // With no GPU every call fails at once, which must not pass for a fast kernel.
  auto ok = [&](cudaError_t error) {
    if (error != cudaSuccess) state.SkipWithError(cudaGetErrorString(error));
    return error == cudaSuccess;
  };
  const size_t count = state.range(0), bytes = count * sizeof(float);
  float* memory = nullptr;
  cudaEvent_t start, stop;
  if (!ok(cudaMalloc(&memory, 2 * bytes)) || !ok(cudaMemset(memory, 0, 2 * bytes)) ||
      !ok(cudaEventCreate(&start)) || !ok(cudaEventCreate(&stop))) {
    return;
  }
  auto launch = [&] { Saxpy<<<1024, 256>>>(2.0f, memory, memory + count, count); };
  launch();  // the first launch loads the kernel

  for (auto _ : state) {
    float milliseconds = 0;
    cudaEventRecord(start);
    launch();
    cudaEventRecord(stop);
    if (!ok(cudaGetLastError()) || !ok(cudaEventSynchronize(stop)) ||
        !ok(cudaEventElapsedTime(&milliseconds, start, stop))) {
      break;
    }
    state.SetIterationTime(milliseconds / 1000.0);
  }
  state.SetBytesProcessed(state.iterations() * 3 * bytes);
  cudaEventDestroy(start);
  cudaEventDestroy(stop);
  cudaFree(memory);
}
BENCHMARK(BM_Saxpy)->Arg(1 << 20)->Arg(1 << 25)->UseManualTime();

BENCHMARK_MAIN();
