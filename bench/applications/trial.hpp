// What is measured: one system, set up to run one application again and again.
#ifndef BENCH_APPLICATIONS_TRIAL_HPP
#define BENCH_APPLICATIONS_TRIAL_HPP

#include "../case.hpp"

#include <memory>

namespace bench::applications {

// A run is one call of each function, in this order. Only submit and wait are timed.
class Trial {
  public:
    Trial() = default;
    Trial(const Trial &) = delete;
    Trial &operator=(const Trial &) = delete;
    virtual ~Trial() = default;

    // Puts the inputs back, and leaves the GPU idle.
    virtual void restore() = 0;
    virtual void submit() = 0;
    virtual void wait() = 0;

    // What was wrong with the run, or "".
    virtual std::string check() = 0;
};

using MakeTrial = std::function<std::unique_ptr<Trial>(const std::string &system)>;

} // namespace bench::applications

#endif
