// The host's clock, and medians.
#ifndef BENCH_TIMING_HPP
#define BENCH_TIMING_HPP

#include <algorithm>
#include <chrono>
#include <vector>

namespace bench {

class Stopwatch {
  public:
    double elapsed_us() const {
        return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    }

  private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start = Clock::now();
};

// There must be at least one sample.
inline double median(std::vector<double> samples) {
    std::sort(samples.begin(), samples.end());
    return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

} // namespace bench

#endif
