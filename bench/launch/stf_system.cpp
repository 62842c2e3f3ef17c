// stf, used as its documentation shows: every task is recorded anew in every epoch.
#include "../stf_context.hpp"
#include "kernels.hpp"
#include "systems.hpp"

namespace bench::launch {
namespace {

int host_task(const stf_host_call *call) {
    mix_page_on_host(stf_host_value(call, 0, Word), stf_host_pointer(call, 1, Word),
                     stf_host_pointer(call, 2, const Word));
    return 0;
}

enum class Mode { plain, automatic, polled };

class StfSystem final : public System {
  public:
    StfSystem(stf_backend backend, Mode mode, const Program &program, const Addresses &addresses)
        : program(program), automatic(mode == Mode::automatic),
          ctx(create_stf_context(backend,
                                 automatic ? STF_EXECUTE_AUTOMATIC : STF_EXECUTE_DEFERRED)),
          data(addresses.size()) {
        if (mode == Mode::polled) {
            stf_host_settings settings = {};
            settings.polled = true;
            check_stf(stf_host_configure(ctx, &settings));
        }
        for (size_t i = 0; i < data.size(); i++) {
            Word *const memory =
                addresses[i].pinned != nullptr ? addresses[i].pinned : addresses[i].device;
            if (i % set_size(program) < program.buffer_count)
                data[i] = stf_data_wrap(ctx, memory, program.words, sizeof(Word));
        }
        run(program.primer, 0);
        wait();
    }

    ~StfSystem() override { check_stf(stf_context_destroy(ctx)); }

    void submit(unsigned epoch) override { run(program.tasks, epoch); }
    void wait() override { check_stf(stf_wait(ctx)); }

    std::optional<CacheCounts> cache_counts() override {
        const stf_counters counters = counters_of(ctx);
        return CacheCounts{counters.hits, counters.misses, counters.patched_nodes,
                           stf_cache_miss_reason(ctx), automatic};
    }

  private:
    void run(const std::vector<Task> &tasks, unsigned epoch) {
        stf_data *const set = &data[set_start(program, epoch)];
        size_t index = 0;
        for (const Task &task : tasks) {
            if (task.creates_output)
                set[task.output] = stf_data_create(ctx, temporary_words, sizeof(Word));
            record(task, index++, epoch, set);
            if (task.ends_input)
                stf_data_destroy(ctx, set[task.inputs[0]]);
        }
        if (!automatic)
            check_stf(stf_submit(ctx));
    }

    stf_status record(const Task &task, size_t index, unsigned epoch, const stf_data *set) {
        const Word value = kernel_value(program, index, epoch);
        const stf_data output = set[task.output];
        const auto input = [&](size_t i) { return set[task.inputs[i]]; };
        switch (task.kind) {
        case Kind::update:
            return stf_kernel(ctx, update, stf_grid(1, block_threads), stf_value(Word, value),
                              stf_inout(output));
        case Kind::update_slowly:
            return stf_kernel(ctx, update_slowly, stf_grid(1, block_threads),
                              stf_value(Word, value), stf_inout(output));
        case Kind::mix1:
            return stf_kernel(ctx, mix1, stf_grid(1, block_threads), stf_value(Word, value),
                              stf_out(output), stf_in(input(0)));
        case Kind::mix2:
            return stf_kernel(ctx, mix2, stf_grid(1, block_threads), stf_value(Word, value),
                              stf_out(output), stf_in(input(0)), stf_in(input(1)));
        case Kind::mix3:
            return stf_kernel(ctx, mix3, stf_grid(1, block_threads), stf_value(Word, value),
                              stf_out(output), stf_in(input(0)), stf_in(input(1)),
                              stf_in(input(2)));
        case Kind::mix_page:
            return stf_kernel(ctx, mix_page, stf_grid(1, block_threads), stf_value(Word, value),
                              stf_out(output), stf_in(input(0)));
        case Kind::host:
            break;
        }
        return stf_host(ctx, host_task, stf_value(Word, host_value(index)), stf_out(output),
                        stf_in(input(0)));
    }

    const Program &program;
    const bool automatic;
    stf_context *const ctx;
    std::vector<stf_data> data;
};

} // namespace

std::unique_ptr<System> make_stf_system(const Program &program, const Addresses &addresses) {
    return std::make_unique<StfSystem>(STF_GRAPH_BACKEND, Mode::plain, program, addresses);
}

std::unique_ptr<System> make_stf_stream_system(const Program &program, const Addresses &addresses) {
    return std::make_unique<StfSystem>(STF_STREAM_BACKEND, Mode::plain, program, addresses);
}

std::unique_ptr<System> make_stf_automatic_system(const Program &program,
                                                  const Addresses &addresses) {
    return std::make_unique<StfSystem>(STF_GRAPH_BACKEND, Mode::automatic, program, addresses);
}

std::unique_ptr<System> make_stf_polled_system(const Program &program, const Addresses &addresses) {
    return std::make_unique<StfSystem>(STF_GRAPH_BACKEND, Mode::polled, program, addresses);
}

} // namespace bench::launch
