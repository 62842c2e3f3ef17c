#include "../stf_context.hpp"
#include "../timing.hpp"
#include "measure.hpp"
#include "memory.hpp"

#include <algorithm>

namespace bench::launch {
namespace {

constexpr unsigned warm_up_epochs = 16; // enough for stf to give swapped buffers an executable
constexpr unsigned rounds = 7;
constexpr double batch_us = 25'000;
constexpr unsigned least_batch = 4;
constexpr unsigned most_host_samples = 9; // a round
constexpr unsigned automatic_warm_up_batches = 4;

// One system's part in a measurement.
class Trial {
  public:
    Trial(const Program &program, const Entrant &entrant)
        : memory(program), system(entrant.make(program, memory.addresses())),
          tasks(static_cast<double>(program.tasks.size())) {
        result.system = entrant.name;
        time_batch(warm_up_epochs);
        size_batch(least_batch);
        if (is_automatic())
            warm_up_on_batches();
        counts_when_warm = system->cache_counts();
        epochs_when_warm = epochs;
    }

    void take_turn() {
        wall_us.push_back(time_batch(batch) / batch);
        if (is_automatic())
            return; // no call of its submits one epoch, so it has no host_us
        for (unsigned i = 0; i < std::min(batch / least_batch, most_host_samples); i++) {
            const Stopwatch watch;
            system->submit(epochs++);
            host_us.push_back(watch.elapsed_us());
            system->wait();
        }
    }

    void finish() {
        result.wall_us = median(wall_us) / tasks;
        result.host_us = host_us.empty() ? 0 : median(host_us) / tasks;
        check_cache();
        system.reset();
        contents = memory.read();
    }

    unsigned epochs_run() const { return epochs; }

    void compare(const Program &program, const Contents &expected) {
        if (!same_result(program, contents, expected))
            result.problem = "wrong result";
    }

    const Result &outcome() const { return result; }

  private:
    double time_batch(unsigned count) {
        const Stopwatch watch;
        for (unsigned i = 0; i < count; i++)
            system->submit(epochs++);
        system->wait();
        return watch.elapsed_us();
    }

    void size_batch(unsigned trial_epochs) {
        const double epoch_us = time_batch(trial_epochs) / trial_epochs;
        batch = std::max(least_batch, static_cast<unsigned>(batch_us / epoch_us));
    }

    bool is_automatic() {
        const std::optional<CacheCounts> counts = system->cache_counts();
        return counts && counts->automatic;
    }

    // An automatic system's epochs depend on where the waits are. So a batch of a new length may
    // miss, which would leave the timed batches shorter than those of other systems.
    void warm_up_on_batches() {
        for (unsigned i = 0; i < automatic_warm_up_batches; i++) {
            time_batch(batch);
            size_batch(batch);
        }
        time_batch(batch);
    }

    void check_cache() {
        const std::optional<CacheCounts> counts = system->cache_counts();
        if (!counts || !counts_when_warm)
            return;
        const std::uint64_t hits = counts->hits - counts_when_warm->hits;
        const std::uint64_t misses = counts->misses - counts_when_warm->misses;
        if (counts->automatic) {
            result.note = describe_misses(misses, hits + misses);
            return;
        }
        const unsigned timed = epochs - epochs_when_warm;
        if (misses != 0 || hits != timed)
            result.problem = "not every warm epoch was a hit: " + counts->miss_reason;
        const std::uint64_t patched = counts->patched_nodes - counts_when_warm->patched_nodes;
        if (patched != 0)
            result.note = std::to_string((patched + timed - 1) / timed) + " patched an epoch";
    }

    Memory memory;
    std::unique_ptr<System> system;
    double tasks;
    unsigned batch = 0;
    unsigned epochs = 0;
    unsigned epochs_when_warm = 0;
    std::optional<CacheCounts> counts_when_warm;
    std::vector<double> wall_us;
    std::vector<double> host_us;
    Contents contents;
    Result result;
};

using Trials = std::vector<std::unique_ptr<Trial>>;

// Faster systems ran more epochs, so each meets the reference at its own last one.
void compare_with_host(const Program &program, const Trials &trials) {
    Contents expected = initial_contents(program);
    size_t unchecked = trials.size();
    for (unsigned epoch = 0; unchecked != 0; epoch++) {
        run_on_host(program, epoch, expected);
        for (const auto &trial : trials) {
            if (trial->epochs_run() == epoch + 1) {
                trial->compare(program, expected);
                unchecked--;
            }
        }
    }
}

} // namespace

std::vector<Result> measure_warm(const Program &program, const std::vector<Entrant> &entrants,
                                 const Announce &announce) {
    Trials trials;
    for (const Entrant &entrant : entrants) {
        announce(entrant.name);
        trials.push_back(std::make_unique<Trial>(program, entrant));
    }
    for (unsigned round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < trials.size(); turn++) {
            const size_t next = (round + turn) % trials.size();
            announce(entrants[next].name);
            trials[next]->take_turn();
        }
    }
    for (size_t i = 0; i < trials.size(); i++) {
        announce(entrants[i].name);
        trials[i]->finish();
    }
    announce("");
    compare_with_host(program, trials);

    std::vector<Result> results;
    for (const auto &trial : trials)
        results.push_back(trial->outcome());
    return results;
}

} // namespace bench::launch
