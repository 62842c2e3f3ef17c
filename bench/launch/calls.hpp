// Tasks as plain CUDA calls, for the hand-written baselines. A hand-written program knows its
// functions and pointers, so they are worked out before any timing starts.
#ifndef BENCH_LAUNCH_CALLS_HPP
#define BENCH_LAUNCH_CALLS_HPP

#include "system.hpp"

namespace bench::launch {

struct Copy {
    void *target = nullptr;
    const void *source = nullptr;
    size_t bytes = 0;
    cudaMemcpyKind direction = cudaMemcpyDefault;
};

struct Call {
    void *kernel; // null for a host task
    Word value;
    std::array<Word *, 4> pointers; // the output, then the inputs
    Copy copy;                      // follows the call, unless it is empty
};

// `set` points to the entries of one set of buffers.
std::vector<Call> make_calls(const Program &program, const std::vector<Task> &tasks,
                             const Address *set);

// For any of the kernels: CUDA reads only as many arguments as the kernel has.
inline std::array<void *, 5> kernel_arguments(Call &call) {
    Word **const pointers = call.pointers.data();
    return {&call.value, pointers, pointers + 1, pointers + 2, pointers + 3};
}

// A cudaHostFn_t whose argument is a Call.
void run_host_call(void *call);

} // namespace bench::launch

#endif
