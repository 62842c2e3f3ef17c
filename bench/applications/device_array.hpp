// Device memory that is freed with its owner.
#ifndef BENCH_APPLICATIONS_DEVICE_ARRAY_HPP
#define BENCH_APPLICATIONS_DEVICE_ARRAY_HPP

#include "../check.hpp"

namespace bench::applications {

template <class T> class DeviceArray {
  public:
    explicit DeviceArray(size_t count) { CHECK_CUDA(cudaMalloc(&memory, count * sizeof(T))); }
    DeviceArray(const DeviceArray &) = delete;
    DeviceArray &operator=(const DeviceArray &) = delete;
    ~DeviceArray() { CHECK_CUDA(cudaFree(memory)); }

    T *get() const { return static_cast<T *>(memory); }

  private:
    void *memory = nullptr;
};

} // namespace bench::applications

#endif
