// A body as a loop of stf's, in a context of its own.
#ifndef BENCH_BODIES_STF_LOOP_HPP
#define BENCH_BODIES_STF_LOOP_HPP

#include "body.hpp"

namespace bench::bodies {

// The loop as STF_LOOP would define it.
std::string loop_definition(const Body &body);

class StfLoop {
  public:
    // `addresses` has one for each of the body's arrays. The body must outlive this.
    StfLoop(const Body &body, const std::vector<void *> &addresses);
    StfLoop(const StfLoop &) = delete;
    StfLoop &operator=(const StfLoop &) = delete;
    ~StfLoop();

    // The outputs are stf's only between these two.
    void take_outputs();
    void return_outputs();

    // Records and submits one epoch.
    void launch();
    void wait();

  private:
    stf_context *ctx;
    stf_loop_params params = {};
    std::array<int, 3> sizes;
    float float_alpha;
    std::vector<stf_arg> arguments;
    std::vector<stf_data> outputs;
};

} // namespace bench::bodies

#endif
