#include "measure.hpp"

#include "../timing.hpp"

namespace bench::applications {
namespace {

struct Samples {
    std::vector<double> wall_us;
    std::vector<double> host_us;
    std::string problem;
};

void run_once(Trial &trial, Samples &samples) {
    trial.restore();
    const Stopwatch watch;
    trial.submit();
    const double host_us = watch.elapsed_us();
    trial.wait();
    const double wall_us = watch.elapsed_us();
    const Times times = trial.own_times().value_or(Times{wall_us, host_us});
    samples.wall_us.push_back(times.wall_us);
    samples.host_us.push_back(times.host_us);

    const std::string problem = trial.check();
    if (samples.problem.empty())
        samples.problem = problem;
}

void warm_up(Trial &trial, const Schedule &schedule, Samples &samples) {
    for (unsigned run = 0; run < schedule.warm_up_runs; run++)
        run_once(trial, samples);
    samples.wall_us.clear();
    samples.host_us.clear();
    trial.end_warm_up();
}

void take_turn(Trial &trial, const Schedule &schedule, Samples &samples) {
    const Stopwatch watch;
    for (unsigned run = 0; run < schedule.turn_runs || watch.elapsed_us() < schedule.turn_us; run++)
        run_once(trial, samples);
}

double least_us(Trial &trial) {
    Samples samples;
    for (int run = 0; run < 3; run++)
        run_once(trial, samples);
    return *std::min_element(samples.wall_us.begin(), samples.wall_us.end());
}

} // namespace

unsigned fastest_setting(unsigned settings, const MakeTrialWith &make) {
    if (settings == 1)
        return 0;
    std::vector<double> times(settings);
    for (unsigned setting = 0; setting < settings; setting++)
        times[setting] = least_us(*make(setting));
    return std::min_element(times.begin(), times.end()) - times.begin();
}

std::vector<Result> measure(const Names &systems, const MakeTrial &make, double units,
                            const Announce &announce, const Schedule &schedule) {
    std::vector<std::unique_ptr<Trial>> trials(systems.size());
    std::vector<Samples> samples(systems.size());
    for (size_t i = 0; i < systems.size(); i++) {
        announce(systems[i]);
        trials[i] = make(systems[i]);
        warm_up(*trials[i], schedule, samples[i]);
    }
    for (unsigned round = 0; round < schedule.rounds; round++) {
        for (size_t turn = 0; turn < systems.size(); turn++) {
            const size_t next = (round + turn) % systems.size();
            announce(systems[next]);
            take_turn(*trials[next], schedule, samples[next]);
        }
    }

    std::vector<Result> results;
    for (size_t i = 0; i < systems.size(); i++) {
        announce(systems[i]);
        results.push_back({systems[i], median(samples[i].wall_us) / units,
                           median(samples[i].host_us) / units, trials[i]->note(),
                           samples[i].problem});
        trials[i].reset();
    }
    announce("");
    return results;
}

} // namespace bench::applications
