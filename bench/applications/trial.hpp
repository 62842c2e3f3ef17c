// What is measured: one system, set up to run one application again and again.
#ifndef BENCH_APPLICATIONS_TRIAL_HPP
#define BENCH_APPLICATIONS_TRIAL_HPP

#include "../case.hpp"

#include <memory>
#include <optional>

namespace bench::applications {

struct Times {
    double wall_us; // of submitting and waiting
    double host_us; // of submitting
};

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

    // A system in another process times its last run itself, so that the messages do not count.
    virtual std::optional<Times> own_times() const { return std::nullopt; }

    // Called once, between the last run of the warm-up and the first timed one.
    virtual void end_warm_up() {}

    // For the table.
    virtual std::string note() const { return ""; }
};

using MakeTrial = std::function<std::unique_ptr<Trial>(const std::string &system)>;

} // namespace bench::applications

#endif
