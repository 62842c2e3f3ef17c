// Checks that stf's figure is that of its fused code, which takes over only after a few runs.
#ifndef BENCH_APPLICATIONS_FUSION_WATCH_HPP
#define BENCH_APPLICATIONS_FUSION_WATCH_HPP

#include "../stf_context.hpp"

namespace bench::applications {

class FusionWatch {
  public:
    // A timed run must add at least `least` to fused_loops and resident_blocks together.
    FusionWatch(unsigned warm_up_runs, unsigned least) : runs_exempt(warm_up_runs), least(least) {}

    // To be called once after every run. Returns "" or a complaint.
    std::string check_run(stf_context *ctx) {
        stf_counters counters;
        check_stf(stf_context_counters(ctx, &counters));
        const uint64_t before = total;
        total = counters.fused_loops + counters.resident_blocks;
        if (++runs <= runs_exempt || are_passes_off() || total - before >= least)
            return "";
        return "a timed run was not fused";
    }

  private:
    static bool are_passes_off() {
        const char *names = std::getenv("STF_PASSES_OFF");
        return names != nullptr && *names != '\0';
    }

    unsigned runs_exempt;
    unsigned least;
    unsigned runs = 0;
    uint64_t total = 0;
};

} // namespace bench::applications

#endif
