#include "measure.hpp"

#include "../../applications/distance.hpp"
#include "../../applications/random_fill.hpp"
#include "../../check.hpp"
#include "../../timing.hpp"
#include "baseline.hpp"
#include "stf_loop.hpp"

#include <cmath>
#include <memory>

namespace bench::bodies {
namespace {

constexpr unsigned warm_up_launches = 120;
constexpr unsigned warm_up_batch = 20;
constexpr double warm_up_us = 60'000;
constexpr unsigned rounds = 7;
constexpr double turn_us = 5'000;
constexpr unsigned shape_rounds = 3;
constexpr double shape_turn_us = 2'000;

// The arrays lie one after another, and then a copy of one system's outputs. All take the same
// room, so that one fill gives each of them different numbers.
class Operands {
  public:
    Operands(const Body &body, char *memory) : body(body), memory(memory) {
        for (size_t n = 0; n < body.arrays.size(); n++)
            addresses.push_back(slot(n));
        fill(0, body.arrays.size());
        for (size_t n = 0; n < body.arrays.size(); n++) {
            if (body.arrays[n].role == Array::indices)
                applications::random_indices(static_cast<int *>(slot(n)), body.elements(),
                                             body.gather_spread, body.table_size);
        }
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    static size_t slot_bytes(const Body &body) {
        const size_t elements = std::max(body.elements(), body.table_size + gather_width);
        return (elements * body.type_size() + 511) / 512 * 512;
    }

    // They are the last arrays.
    static size_t output_count(const Body &body) {
        return std::count_if(body.arrays.begin(), body.arrays.end(),
                             [](const Array &array) { return array.role == Array::output; });
    }

    void reset_outputs() {
        fill(first_output(), output_count(body));
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void keep_outputs() {
        CHECK_CUDA(cudaMemcpy(slot(body.arrays.size()), slot(first_output()),
                              output_count(body) * slot_bytes(body), cudaMemcpyDeviceToDevice));
    }

    // Elements outside the box are compared too.
    std::string compare_outputs() const {
        return body.is_double ? compare<double>(1e-13) : compare<float>(1e-5);
    }

    std::vector<void *> addresses;

  private:
    void *slot(size_t n) const { return memory + n * slot_bytes(body); }
    size_t first_output() const { return body.arrays.size() - output_count(body); }

    void fill(size_t first, size_t slots) {
        const size_t count = slots * slot_bytes(body) / body.type_size();
        if (body.is_double)
            applications::random_fill(static_cast<double *>(slot(first)), count);
        else
            applications::random_fill(static_cast<float *>(slot(first)), count);
    }

    template <class T> std::string compare(double tolerance) const {
        std::string problem;
        for (size_t n = 0; n < output_count(body) && problem.empty(); n++) {
            problem = applications::check_distance(static_cast<T *>(slot(first_output() + n)),
                                                   static_cast<T *>(slot(body.arrays.size() + n)),
                                                   body.elements(), tolerance);
        }
        return problem;
    }

    const Body &body;
    char *memory;
};

// The time of each of some launches back to back.
template <class System> double time_batch(System &system, unsigned launches) {
    const Stopwatch watch;
    for (unsigned n = 0; n < launches; n++)
        system.launch();
    system.wait();
    return watch.elapsed_us() / launches;
}

unsigned launches_for(double batch_us, double launch_us, unsigned fewest) {
    return std::max(fewest, static_cast<unsigned>(batch_us / launch_us));
}

// Returns the time of a launch at the end. The first launch may compile, and does not count.
template <class System> double warm_up(System &system) {
    double launch_us = time_batch(system, 1);
    const Stopwatch watch;
    for (unsigned n = 0; n < warm_up_launches || watch.elapsed_us() < warm_up_us;
         n += warm_up_batch)
        launch_us = time_batch(system, warm_up_batch);
    return launch_us;
}

// The shapes take turns. One that is far behind drops out, as it may take very long.
size_t fastest(const std::vector<std::unique_ptr<loops::Chain>> &shapes) {
    std::vector<double> least;
    for (const auto &shape : shapes) {
        time_batch(*shape, 1);
        least.push_back(time_batch(*shape, 1));
    }
    for (unsigned round = 0; round < shape_rounds && shapes.size() > 1; round++) {
        const double best = *std::min_element(least.begin(), least.end());
        for (size_t n = 0; n < shapes.size(); n++) {
            if (least[n] < 2 * best + shape_turn_us / 4)
                least[n] = std::min(least[n],
                                    time_batch(*shapes[n], launches_for(shape_turn_us, best, 2)));
        }
    }
    return std::min_element(least.begin(), least.end()) - least.begin();
}

std::string name_of(const loops::Launch &launch) {
    if (launch.kernel == "flat")
        return launch.kernel;
    return std::to_string(launch.block.x) + "x" + std::to_string(launch.block.y);
}

} // namespace

size_t memory_bytes(const Body &body) {
    return (body.arrays.size() + Operands::output_count(body)) * Operands::slot_bytes(body);
}

Measurement measure(const Body &body, const loops::Module &baseline, char *memory,
                    const Announce &announce) {
    announce("graph");
    Operands operands(body, memory);
    const std::vector<loops::Launch> launches = baseline_launches(body, operands.addresses);
    std::vector<std::unique_ptr<loops::Chain>> shapes;
    shapes.reserve(launches.size());
    for (const loops::Launch &launch : launches)
        shapes.push_back(std::make_unique<loops::Chain>(baseline, std::vector{launch}));
    const size_t best = fastest(shapes);
    loops::Chain &graph = *shapes[best];
    const double graph_us = warm_up(graph);

    announce("stf");
    StfLoop loop(body, operands.addresses);
    const auto with_stf = [&](auto work) {
        loop.take_outputs();
        loop.wait();
        const double launch_us = work();
        loop.return_outputs();
        CHECK_CUDA(cudaDeviceSynchronize());
        return launch_us;
    };
    const double stf_us = with_stf([&] { return warm_up(loop); });

    // Both get the same batch, so that the one wait weighs the same in both.
    const unsigned batch = launches_for(turn_us, std::sqrt(stf_us * graph_us), 3);
    std::vector<double> stf_samples;
    std::vector<double> graph_samples;
    for (unsigned turn = 0; turn < 2 * rounds; turn++) {
        if (turn % 2 == turn / 2 % 2)
            graph_samples.push_back(time_batch(graph, batch));
        else
            stf_samples.push_back(with_stf([&] { return time_batch(loop, batch); }));
    }

    operands.reset_outputs();
    time_batch(graph, 1);
    operands.keep_outputs();
    operands.reset_outputs();
    with_stf([&] { return time_batch(loop, 1); });
    return {median(stf_samples), median(graph_samples), name_of(launches[best]),
            operands.compare_outputs()};
}

} // namespace bench::bodies
