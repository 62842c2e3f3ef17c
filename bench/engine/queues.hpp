// A program is written once, as a template that issues kernels to a queue. The queue records them
// in stf, launches them on a stream, or runs them on the host. It is all resolved by the compiler,
// so each system makes just the calls that a program written for it would.
#ifndef BENCH_ENGINE_QUEUES_HPP
#define BENCH_ENGINE_QUEUES_HPP

#include "../launch_kernel.hpp"
#include "../stf_context.hpp"
#include "kernels.hpp"

// Each buffer among the arguments is an In, an Out or an InOut.
#define ISSUE(queue, kernel, ...)                                                                  \
    (queue).issue(STF_HERE(#kernel), kernel, thread::kernel, __VA_ARGS__)

namespace bench::engine {

// Buffers have block_threads words each, and follow each other in memory.
using Buffer = std::uint32_t;
constexpr Buffer buffer_count = 32;
constexpr size_t memory_words = size_t{buffer_count} * block_threads;

template <stf_arg_kind kind> struct Access { Buffer buffer; };

using In = Access<STF_ARG_IN>;
using Out = Access<STF_ARG_OUT>;
using InOut = Access<STF_ARG_INOUT>;

// An argument as the kernel takes it.
template <class Value> Value resolve(Word * /*memory*/, Value value) {
    return value;
}

template <stf_arg_kind kind> Word *resolve(Word *memory, Access<kind> access) {
    return memory + access.buffer * block_threads;
}

class HostQueue {
  public:
    HostQueue() {
        for (size_t i = 0; i < memory_words; i++)
            memory[i] = mix(1, static_cast<Word>(i));
    }

    template <class Kernel, class Thread, class... Args>
    void issue(stf_site /*site*/, Kernel * /*kernel*/, Thread *thread, Args... args) {
        for (unsigned i = 0; i < block_threads; i++)
            thread(i, resolve(memory.data(), args)...);
        tasks++;
    }

    void end_epoch() {}

    std::vector<Word> memory = std::vector<Word>(memory_words);
    size_t tasks = 0;
};

class StreamQueue {
  public:
    explicit StreamQueue(Word *memory) : memory(memory) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    StreamQueue(const StreamQueue &) = delete;
    StreamQueue &operator=(const StreamQueue &) = delete;
    ~StreamQueue() { CHECK_CUDA(cudaStreamDestroy(stream)); }

    template <class Kernel, class Thread, class... Args>
    void issue(stf_site /*site*/, Kernel *kernel, Thread * /*thread*/, Args... args) {
        launch_kernel(kernel, 1, block_threads, stream, resolve(memory, args)...);
    }

    void end_epoch() {}
    void wait() const { CHECK_CUDA(cudaStreamSynchronize(stream)); }

    cudaStream_t stream = nullptr;

  private:
    Word *memory;
};

class StfQueue {
  public:
    explicit StfQueue(Word *memory) {
        for (Buffer buffer = 0; buffer < buffer_count; buffer++)
            data.push_back(
                stf_data_wrap(ctx, resolve(memory, InOut{buffer}), block_threads, sizeof(Word)));
    }
    StfQueue(const StfQueue &) = delete;
    StfQueue &operator=(const StfQueue &) = delete;
    ~StfQueue() { check_stf(stf_context_destroy(ctx)); }

    // This is what stf_kernel expands to, but for the site, which is the program's line.
    template <class Kernel, class Thread, class... Args>
    void issue(stf_site site, Kernel *kernel, Thread * /*thread*/, Args... args) {
        stf_detail::kernel(ctx, site, STF_RESOLVER_, kernel, stf_grid(1, block_threads),
                           argument(args)...);
    }

    void end_epoch() const { check_stf(stf_submit(ctx)); }
    void wait() const { check_stf(stf_wait(ctx)); }

    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    std::vector<stf_data> data;

  private:
    template <class Value> static auto argument(Value value) { return stf_value(Value, value); }
    auto argument(In access) const { return stf_in(data[access.buffer]); }
    auto argument(Out access) const { return stf_out(data[access.buffer]); }
    auto argument(InOut access) const { return stf_inout(data[access.buffer]); }
};

} // namespace bench::engine

#endif
