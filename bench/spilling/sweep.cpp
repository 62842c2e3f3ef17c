// sweep: passes over all tiles, each of which needs a sum over the whole of the pass before.
#include "../applications/device_array.hpp"
#include "../launch_kernel.hpp"
#include "kernels.hpp"
#include "workloads.hpp"

#include <array>
#include <numeric>

namespace bench::spilling {
namespace {

constexpr size_t tile_count = 64, passes = 4;
constexpr size_t tile_bytes = size_t{64} << 20;
constexpr size_t tile_words = tile_bytes / sizeof(Word), word_count = tile_count * tile_words;
constexpr size_t cap = tile_count / 2 * tile_bytes;

// The systems take turns at one array, which is never reset. Word i is always scale * i + offset.
struct Field {
    PinnedArray<Word> words{word_count};
    Word scale = 1, offset = 0;

    Field() { std::iota(words.get(), words.get() + word_count, Word{0}); }

    // After a run, whose first pass adds nothing. The last sum covers every word on the device.
    std::string check(Word last_sum) {
        Word sum = 0;
        for (size_t pass = 0; pass < passes; pass++) {
            scale *= 3;
            offset = 3 * offset + (sum >> 32);
            sum = scale * (word_count / 2 * (word_count - 1)) + offset * word_count;
        }
        bool is_right = sum == last_sum;
        for (size_t i = 0; i < word_count; i += 1021)
            is_right &= words.get()[i] == scale * i + offset;
        return is_right ? "" : "wrong result";
    }
};

STF_LOOP(update, (i),
         (STF_EACH_INOUT(unsigned long long, x), STF_SCALAR(unsigned long long, before),
          STF_ACCUMULATE(STF_SUM(unsigned long long, sum))),
         {
             *x = 3 * *x + (before >> 32);
             *sum += *x;
         });

class WithStf final : public applications::Trial {
  public:
    WithStf(Field &field, stf_backend backend, bool is_one_datum)
        : field(field), ctx(create_stf_context(backend)) {
        check_stf(stf_memory_cap(ctx, cap));
        const size_t count = is_one_datum ? word_count : tile_words;
        for (size_t first = 0; first < word_count; first += count)
            data.push_back(stf_data_wrap(ctx, field.words.get() + first, count, sizeof(Word)));
        tiles = data;
        if (is_one_datum) {
            const stf_tiles split = stf_data_split(ctx, data[0], tile_words, 0, 0, 0);
            tiles.resize(tile_count);
            for (size_t i = 0; i < tile_count; i++)
                tiles[i] = stf_tile(ctx, split, i, 0, 0, 0);
        }
        for (stf_data &sum : sums)
            sum = stf_data_scalar(ctx, sizeof(Word));
        acquire_all(ctx, data);
    }

    ~WithStf() override {
        release_all(ctx, data);
        check_stf(stf_context_destroy(ctx));
    }

    void restore() override { release_all(ctx, data); }

    void submit() override {
        for (const stf_data sum : sums)
            stf_fill(ctx, sum, stf_value(Word, 0));
        for (size_t pass = 0; pass < passes; pass++) {
            for (const stf_data tile : tiles)
                stf_run(ctx, update, stf_box_of(ctx, tile), tile, sums[pass], sums[pass + 1]);
        }
        check_stf(stf_submit(ctx));
    }

    void wait() override { check_stf(stf_wait(ctx)); }

    std::string check() override {
        Word sum = 0;
        check_stf(stf_data_read(ctx, sums[passes], &sum, sizeof sum));
        acquire_all(ctx, data);
        const std::string wrong = field.check(sum);
        return counters_of(ctx).peak_device_bytes > cap ? "it passed its cap" : wrong;
    }

    void end_warm_up() override { warm = counters_of(ctx); }
    std::string note() const override { return describe_spills(ctx, warm); }

  private:
    Field &field;
    stf_context *const ctx;
    std::vector<stf_data> data, tiles;
    std::array<stf_data, passes + 1> sums = {};
    stf_counters warm = {};
};

// The first tiles stay on the device, and the rest take turns in a few slots. There is a stream for
// each direction, and one for the kernels.
class Copies final : public applications::Trial {
  public:
    static constexpr unsigned settings = 3;

    Copies(Field &field, unsigned setting)
        : field(field), slots(2 + setting), kept(cap / tile_bytes - slots) {
        for (cudaStream_t *stream : {&in, &work, &out})
            CHECK_CUDA(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
        for (cudaEvent_t &event : events)
            CHECK_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    }

    ~Copies() override {
        for (cudaStream_t stream : {in, work, out})
            CHECK_CUDA(cudaStreamDestroy(stream));
        for (cudaEvent_t event : events)
            CHECK_CUDA(cudaEventDestroy(event));
    }

    void restore() override { CHECK_CUDA(cudaDeviceSynchronize()); }

    void submit() override {
        CHECK_CUDA(cudaMemsetAsync(sums.get(), 0, (passes + 1) * sizeof(Word), work));
        for (size_t pass = 0, turn = 0; pass < passes; pass++) {
            for (size_t tile = 0; tile < tile_count; tile++)
                update_at(pass, tile, tile < kept ? tile : kept + turn++ % slots);
        }
    }

    void wait() override {
        for (cudaStream_t stream : {work, out})
            CHECK_CUDA(cudaStreamSynchronize(stream));
    }

    std::string check() override {
        Word sum = 0;
        CHECK_CUDA(cudaMemcpy(&sum, sums.get() + passes, sizeof sum, cudaMemcpyDeviceToHost));
        CHECK_CUDA(
            cudaMemcpy(field.words.get(), memory.get(), kept * tile_bytes, cudaMemcpyDeviceToHost));
        return field.check(sum);
    }

    std::string note() const override { return std::to_string(slots) + " slots"; }

  private:
    void order(cudaStream_t first, cudaStream_t then) {
        CHECK_CUDA(cudaEventRecord(events[0], first));
        CHECK_CUDA(cudaStreamWaitEvent(then, events[0], 0));
    }

    // A tile's store is older than its slot's when it is loaded again, so one wait serves for both.
    void update_at(size_t pass, size_t tile, size_t place) {
        Word *const host = field.words.get() + tile * tile_words;
        Word *const device = memory.get() + place * tile_words;
        if (tile >= kept)
            CHECK_CUDA(cudaStreamWaitEvent(in, events[1 + place - kept], 0));
        if (tile >= kept || pass == 0) {
            CHECK_CUDA(cudaMemcpyAsync(device, host, tile_bytes, cudaMemcpyHostToDevice, in));
            order(in, work);
        }
        launch_kernel(update_tile, tile_words / sweep_threads / 16, sweep_threads, work, device,
                      tile_words, sums.get() + pass, sums.get() + pass + 1);
        if (tile >= kept) {
            order(work, out);
            CHECK_CUDA(cudaMemcpyAsync(host, device, tile_bytes, cudaMemcpyDeviceToHost, out));
            CHECK_CUDA(cudaEventRecord(events[1 + place - kept], out));
        }
    }

    Field &field;
    const size_t slots, kept;
    const applications::DeviceArray<Word> memory{cap / sizeof(Word)};
    const applications::DeviceArray<Word> sums{passes + 1};
    cudaStream_t in = nullptr, work = nullptr, out = nullptr;
    std::array<cudaEvent_t, 2 + settings> events = {};
};

std::unique_ptr<applications::Trial> make(Field &field, const std::string &system) {
    if (system != "copies")
        return std::make_unique<WithStf>(
            field, system == "stf-capped-stream" ? STF_STREAM_BACKEND : STF_GRAPH_BACKEND,
            system == "stf-capped-split");
    const auto make_with = [&](unsigned setting) {
        return std::make_unique<Copies>(field, setting);
    };
    return make_with(applications::fastest_setting(Copies::settings, make_with));
}

} // namespace

Case sweep_case() {
    Case made;
    made.workload = "sweep";
    made.scenario = "steady";
    made.systems = {"stf-capped", "stf-capped-split", "copies"};
    made.extra_systems = {"stf-capped-stream"};
    made.run = [](const Names &systems, const Announce &announce) {
        Field field;
        return applications::measure(
            systems, [&](const std::string &system) { return make(field, system); }, 1, announce,
            schedule);
    };
    return made;
}

} // namespace bench::spilling
