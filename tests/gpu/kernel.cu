// Runs one kernel on every GPU. Prints the first error, and fails if there is one.
#include <cstdio>

__global__ void Nothing() {}

int main() {
  int count = 0;
  cudaError_t error = cudaGetDeviceCount(&count);
  for (int gpu = 0; gpu < count && error == cudaSuccess; ++gpu) {
    cudaSetDevice(gpu);
    Nothing<<<1, 1>>>();
    error = cudaGetLastError();
    if (error == cudaSuccess) error = cudaDeviceSynchronize();
  }
  std::puts(cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 1;
}
