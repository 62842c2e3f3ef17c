#include "../timing.hpp"
#include "measure.hpp"
#include "memory.hpp"

namespace bench::launch {
namespace {

constexpr unsigned least_rounds = 3;
constexpr unsigned most_rounds = 15;
constexpr double enough_us = 1'500'000;

struct Samples {
    std::vector<double> wall_us;
    std::vector<double> host_us;
    std::string problem;
};

void take_sample(const Program &program, const Entrant &entrant, const Contents &expected,
                 Samples &samples) {
    const Memory memory(program);
    std::unique_ptr<System> system = entrant.make(program, memory.addresses());
    const std::optional<CacheCounts> before = system->cache_counts();

    const Stopwatch watch;
    system->submit(0);
    const double host_us = watch.elapsed_us();
    system->wait();
    samples.wall_us.push_back(watch.elapsed_us());
    samples.host_us.push_back(host_us);

    const std::optional<CacheCounts> after = system->cache_counts();
    if (before && after && !after->automatic &&
        (after->misses != before->misses + 1 || after->hits != before->hits))
        samples.problem = "a cold epoch was not one miss";
    system.reset();
    if (!same_result(program, memory.read(), expected))
        samples.problem = "wrong result";
}

} // namespace

std::vector<Result> measure_cold(const Program &program, const std::vector<Entrant> &entrants,
                                 const Announce &announce) {
    Contents expected = initial_contents(program);
    run_on_host(program, 0, expected);

    std::vector<Samples> samples(entrants.size());
    const Stopwatch watch;
    for (unsigned round = 0; round < most_rounds; round++) {
        if (round >= least_rounds && watch.elapsed_us() > enough_us)
            break;
        for (size_t turn = 0; turn < entrants.size(); turn++) {
            const size_t next = (round + turn) % entrants.size();
            announce(entrants[next].name);
            take_sample(program, entrants[next], expected, samples[next]);
        }
    }

    const auto tasks = static_cast<double>(program.tasks.size());
    std::vector<Result> results;
    for (size_t i = 0; i < entrants.size(); i++)
        results.push_back({entrants[i].name, median(samples[i].wall_us) / tasks,
                           median(samples[i].host_us) / tasks, "", samples[i].problem});
    return results;
}

} // namespace bench::launch
