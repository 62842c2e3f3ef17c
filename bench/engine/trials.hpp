// Measuring a program that is written for a queue (see queues.hpp). Such a program has:
//
//   void draw();             chooses the epochs of the next run, which always has as many tasks
//   void run(Queue &) const; issues those epochs
//   bool repeats;            whether an epoch's structure ever comes again
#ifndef BENCH_ENGINE_TRIALS_HPP
#define BENCH_ENGINE_TRIALS_HPP

#include "../applications/device_array.hpp"
#include "../applications/measure.hpp"
#include "queues.hpp"

namespace bench::engine {

constexpr applications::Schedule schedule = {4};

// The buffers are never reset, so an error in any epoch stays in them.
template <class Program> class Checked : public applications::Trial {
  public:
    Checked() {
        CHECK_CUDA(
            cudaMemcpy(memory.get(), reference.memory.data(), bytes, cudaMemcpyHostToDevice));
    }

    void restore() final {
        program.draw();
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    std::string check() override {
        program.run(reference);
        std::vector<Word> words(memory_words);
        CHECK_CUDA(cudaMemcpy(words.data(), memory.get(), bytes, cudaMemcpyDeviceToHost));
        return words == reference.memory ? "" : "wrong result";
    }

  protected:
    Program program;
    const applications::DeviceArray<Word> memory{memory_words};

  private:
    static constexpr size_t bytes = memory_words * sizeof(Word);
    HostQueue reference;
};

template <class Program> class OnStream final : public Checked<Program> {
  public:
    void submit() override { this->program.run(queue); }
    void wait() override { queue.wait(); }

  private:
    StreamQueue queue{this->memory.get()};
};

template <class Program> class WithStf final : public Checked<Program> {
  public:
    void submit() override { this->program.run(queue); }
    void wait() override { queue.wait(); }

    std::string check() override {
        freeze_all(queue.ctx, queue.data);
        std::string wrong = Checked<Program>::check();
        unfreeze_all(queue.ctx, queue.data);
        if (wrong.empty() && !Program::repeats && counters_of(queue.ctx).hits != 0)
            return "an epoch was a hit, though none should repeat";
        return wrong;
    }

    void end_warm_up() override { warm = counters_of(queue.ctx); }

    std::string note() const override {
        if (Program::repeats)
            return describe_misses_since(queue.ctx, warm);
        const stf_counters now = counters_of(queue.ctx);
        const auto percent = [&](uint64_t stf_counters::*part, uint64_t stf_counters::*whole) {
            return 100.0 * static_cast<double>(now.*part - warm.*part) /
                   static_cast<double>(now.*whole - warm.*whole);
        };
        char text[80];
        std::snprintf(text, sizeof text, "%.0f%% of epochs in order, %.0f%% of tasks in pieces",
                      percent(&stf_counters::in_order_epochs, &stf_counters::epochs),
                      percent(&stf_counters::piece_tasks, &stf_counters::tasks));
        return text;
    }

  private:
    StfQueue queue{this->memory.get()};
    stf_counters warm = {};
};

template <class Program>
std::unique_ptr<applications::Trial> make_stf_or_stream(const std::string &system) {
    if (system == "stf")
        return std::make_unique<WithStf<Program>>();
    return std::make_unique<OnStream<Program>>();
}

template <class Program>
std::vector<Result>
measure_per_task(const Names &systems, const Announce &announce,
                 const applications::MakeTrial &make = make_stf_or_stream<Program>) {
    Program program;
    HostQueue counter;
    program.draw();
    program.run(counter);
    return applications::measure(systems, make, static_cast<double>(counter.tasks), announce,
                                 schedule);
}

} // namespace bench::engine

#endif
