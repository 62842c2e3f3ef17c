// token: a chain of kernels whose result the host must read before it can start the next.
#include "../applications/device_array.hpp"
#include "../applications/measure.hpp"
#include "../stf_context.hpp"
#include "graph.hpp"
#include "workloads.hpp"

namespace bench::engine {
namespace {

using applications::DeviceArray;

// An epoch updates x with the last token, then with 1, 2 and so on, and then picks the next token.
constexpr Word updates = 99;
constexpr unsigned epochs_a_run = 100;

// x is never reset, so a token depends on every kernel and every token before it.
class Generator : public applications::Trial {
  public:
    Generator() { CHECK_CUDA(cudaMemset(x.get(), 0, block_threads * sizeof(Word))); }

    void restore() final { CHECK_CUDA(cudaDeviceSynchronize()); }

    void submit() final {
        for (unsigned epoch = 0; epoch < epochs_a_run; epoch++)
            latest = next_token(latest);
    }

    void wait() final {}

    std::string check() final {
        for (unsigned epoch = 0; epoch < epochs_a_run; epoch++) {
            const Word token = expected;
            for (Word i = 0; i < updates; i++)
                thread::update(0, &expected, i == 0 ? token : i);
        }
        return latest == expected ? "" : "wrong result";
    }

  protected:
    virtual Word next_token(Word token) = 0;

    const DeviceArray<Word> x{block_threads};

  private:
    Word latest = 0;
    Word expected = 0; // the reference's x[0], which after an epoch is its token
};

class StfGenerator final : public Generator {
  public:
    ~StfGenerator() override { check_stf(stf_context_destroy(ctx)); }

    void end_warm_up() override { warm = counters_of(ctx); }
    std::string note() const override { return describe_misses_since(ctx, warm); }

  private:
    Word next_token(Word token) override {
        const stf_launch block = stf_grid(1, block_threads);
        for (Word i = 0; i < updates; i++)
            stf_kernel(ctx, update, block, stf_inout(state), stf_value(Word, i == 0 ? token : i));
        stf_kernel(ctx, pick_first, block, stf_in(state), stf_out(result));
        check_stf(stf_data_read(ctx, result, &token, sizeof token));
        return token;
    }

    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    const stf_data state = stf_data_wrap(ctx, x.get(), block_threads, sizeof(Word));
    const stf_data result = stf_data_scalar(ctx, sizeof(Word));
    stf_counters warm = {};
};

// The first kernel is either a node that is patched, or is launched in front of the graph. The
// last either writes to pinned memory itself, or is followed by a memcpy node.
class GraphGenerator final : public Generator {
  public:
    static constexpr unsigned settings = 4;

    explicit GraphGenerator(unsigned setting)
        : patches(setting % 2 == 0), copies(setting / 2 == 0) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK_CUDA(cudaMallocHost(reinterpret_cast<void **>(&pinned), sizeof *pinned));
        Nodes last;
        if (patches) {
            first = graph.add_kernel(last, update, x.get(), 0);
            last = {first};
        }
        for (Word i = 1; i < updates; i++)
            last = {graph.add_kernel(last, update, x.get(), i)};
        cudaGraphNode_t pick =
            graph.add_kernel(last, pick_first, x.get(), copies ? result.get() : pinned);
        if (copies)
            graph.add_download(pick, pinned, result.get());
        graph.instantiate();
    }

    ~GraphGenerator() override {
        CHECK_CUDA(cudaFreeHost(pinned));
        CHECK_CUDA(cudaStreamDestroy(stream));
    }

    std::string note() const override {
        return std::string(patches ? "patched" : "first kernel apart") +
               (copies ? ", memcpy node" : ", kernel writes to the host");
    }

  private:
    Word next_token(Word token) override {
        if (patches)
            graph.patch(first, update, x.get(), token);
        else
            launch_kernel(update, 1, block_threads, stream, x.get(), token);
        graph.launch(stream);
        CHECK_CUDA(cudaStreamSynchronize(stream));
        return *pinned;
    }

    const bool patches, copies;
    const DeviceArray<Word> result{1};
    Word *pinned = nullptr;
    cudaStream_t stream = nullptr;
    Graph graph;
    cudaGraphNode_t first = nullptr;
};

std::unique_ptr<applications::Trial> make_generator(const std::string &system) {
    if (system == "stf")
        return std::make_unique<StfGenerator>();
    const auto make_with = [](unsigned setting) {
        return std::make_unique<GraphGenerator>(setting);
    };
    return make_with(applications::fastest_setting(GraphGenerator::settings, make_with));
}

} // namespace

std::vector<Result> measure_token(const Names &systems, const Announce &announce) {
    std::vector<Result> results =
        applications::measure(systems, make_generator, epochs_a_run, announce);
    for (Result &result : results)
        result.host_us = 0; // every epoch waits, so this would only repeat wall_us
    return results;
}

} // namespace bench::engine
