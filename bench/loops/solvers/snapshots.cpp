#include "snapshots.hpp"

#include "../../timing.hpp"
#include "trials.hpp"

#include <cmath>
#include <numeric>

namespace bench::solvers {
namespace {

constexpr unsigned period_steps = 20;
constexpr unsigned work_steps = 15;

// A run has this many. Each begins with its snapshot, so the last one's work has steps to overlap.
constexpr unsigned periods = 10;

constexpr applications::Schedule schedule = {12};

// The host task, and the check of what it saw and of the state that a run leaves.
class Analysis {
  public:
    // The plain kernels make what is expected.
    Analysis(Problem &problem, double work_us) : problem(problem), work_us(work_us) {
        std::vector<double> state(problem.size);
        const size_t bytes = problem.size * sizeof(double);
        ByHand plain(problem, "graph", 0);
        plain.restore();
        for (unsigned period = 0; period < periods; period++) {
            CHECK_CUDA(
                cudaMemcpy(state.data(), problem.state.get(), bytes, cudaMemcpyDeviceToHost));
            take_samples(state.data(), expected);
            plain.submit();
            plain.wait();
        }
        CHECK_CUDA(
            cudaMemcpy(last_state.get(), problem.state.get(), bytes, cudaMemcpyDeviceToDevice));
        CHECK_CUDA(cudaDeviceSynchronize());
        seen.reserve(expected.size());
    }

    // One core may not get through the whole state in the time. So this takes samples from all of
    // it for the check, and then adds up elements until the time is over.
    void work_on(const double *state) {
        constexpr size_t chunk = 512;
        const Stopwatch watch;
        take_samples(state, seen);
        for (size_t i = 0; watch.elapsed_us() < work_us; i = (i + chunk) % (problem.size - chunk))
            sum = std::accumulate(state + i, state + i + chunk, sum);
    }

    // To be called once after every run.
    std::string check() {
        const std::string wrong = check_samples();
        seen.clear();
        if (!wrong.empty())
            return "snapshots: " + wrong;
        return applications::check_distance(problem.state.get(), last_state.get(), problem.size,
                                            problem.solver.tolerance);
    }

  private:
    void take_samples(const double *state, std::vector<double> &samples) const {
        constexpr size_t stride = 1021; // a prime, so that the samples spread over the columns
        for (size_t i = 0; i < problem.size; i += stride)
            samples.push_back(state[i]);
    }

    std::string check_samples() const {
        if (seen.size() != expected.size())
            return "too few or too many";
        double difference = 0, norm = 0;
        for (size_t i = 0; i < seen.size(); i++) {
            difference += (seen[i] - expected[i]) * (seen[i] - expected[i]);
            norm += expected[i] * expected[i];
        }
        return applications::check_distance(std::sqrt(difference / norm), problem.solver.tolerance);
    }

    const Problem &problem;
    const double work_us;
    const DeviceArray<double> last_state{problem.size};
    std::vector<double> expected, seen; // the samples of a run's snapshots
    double sum = 0;
};

class InBackground final : public WithStf {
  public:
    InBackground(Problem &problem, Analysis &analysis) : WithStf(problem), analysis(analysis) {}

    void submit() override {
        for (unsigned period = 0; period < periods; period++) {
            stf_background(ctx, analyse, stf_value(Analysis *, &analysis), stf_in(data[0]));
            WithStf::submit();
        }
    }

  private:
    // The state is packed, so its copy is too.
    static int analyse(const stf_host_call *call) {
        stf_host_value(call, 0, Analysis *)->work_on(stf_host_pointer(call, 1, const double));
        return 0;
    }

    std::string check_frozen() override { return analysis.check(); }

    Analysis &analysis;
};

// Room for one snapshot. The steps wait only for a copy within the device, not for the download.
class Slot {
  public:
    explicit Slot(size_t size) : bytes(size * sizeof(double)), staged(size) {
        CHECK_CUDA(cudaMallocHost(&pinned, bytes));
        CHECK_CUDA(cudaEventCreateWithFlags(&is_staged, cudaEventDisableTiming));
        CHECK_CUDA(cudaEventCreateWithFlags(&has_arrived, cudaEventDisableTiming));
    }

    ~Slot() {
        CHECK_CUDA(cudaEventDestroy(has_arrived));
        CHECK_CUDA(cudaEventDestroy(is_staged));
        CHECK_CUDA(cudaFreeHost(pinned));
    }

    void queue_copies(const double *state, cudaStream_t steps, cudaStream_t downloads) {
        CHECK_CUDA(cudaMemcpyAsync(staged.get(), state, bytes, cudaMemcpyDeviceToDevice, steps));
        CHECK_CUDA(cudaEventRecord(is_staged, steps));
        CHECK_CUDA(cudaStreamWaitEvent(downloads, is_staged, 0));
        CHECK_CUDA(cudaMemcpyAsync(pinned, staged.get(), bytes, cudaMemcpyDeviceToHost, downloads));
        CHECK_CUDA(cudaEventRecord(has_arrived, downloads));
    }

    const double *await() {
        CHECK_CUDA(cudaEventSynchronize(has_arrived));
        return static_cast<const double *>(pinned);
    }

  private:
    size_t bytes;
    DeviceArray<double> staged;
    void *pinned = nullptr;
    cudaEvent_t is_staged = nullptr, has_arrived = nullptr;
};

// The thread queues a period, and then works on the snapshot of the one before. So the GPU always
// has steps to run, and a slot is free again by the time that it is next needed.
class DoubleBuffered final : public applications::Trial {
  public:
    DoubleBuffered(Problem &problem, Analysis &analysis, unsigned setting)
        : problem(problem), analysis(analysis), steps(problem, "fused", setting) {
        CHECK_CUDA(cudaStreamCreateWithFlags(&downloads, cudaStreamNonBlocking));
    }

    ~DoubleBuffered() override { CHECK_CUDA(cudaStreamDestroy(downloads)); }

    void restore() override { problem.restore(); }

    void submit() override {
        for (unsigned period = 0; period < periods; period++) {
            slots[period % 2].queue_copies(problem.state.get(), steps.stream(), downloads);
            steps.submit();
            if (period > 0)
                analysis.work_on(slots[(period - 1) % 2].await());
        }
    }

    void wait() override {
        analysis.work_on(slots[(periods - 1) % 2].await());
        steps.wait();
    }

    std::string check() override { return analysis.check(); }

  private:
    Problem &problem;
    Analysis &analysis;
    ByHand steps;
    Slot slots[2] = {Slot(problem.size), Slot(problem.size)};
    cudaStream_t downloads = nullptr;
};

double fused_step_us(Problem &problem, unsigned setting) {
    ByHand fused(problem, "fused", setting);
    std::vector<double> times(5);
    for (double &time : times) {
        fused.restore();
        const Stopwatch watch;
        for (unsigned period = 0; period < periods; period++)
            fused.submit();
        fused.wait();
        time = watch.elapsed_us();
    }
    return median(times) / (periods * period_steps);
}

} // namespace

Solver snapshots() {
    Solver solver = flow(800);
    solver.name = "snapshots";
    solver.steps_a_run = period_steps;
    return solver;
}

std::vector<Result> measure_snapshots(const Solver &solver, const Names &systems,
                                      const Announce &announce) {
    Problem problem(solver);
    const unsigned setting = fastest_by_hand(problem, "fused");
    const double step_us = fused_step_us(problem, setting);
    Analysis analysis(problem, work_steps * step_us);
    const auto make = [&](const std::string &system) -> std::unique_ptr<applications::Trial> {
        if (system == "stf")
            return std::make_unique<InBackground>(problem, analysis);
        return std::make_unique<DoubleBuffered>(problem, analysis, setting);
    };
    std::vector<Result> results =
        applications::measure(systems, make, periods * period_steps, announce, schedule);
    for (Result &result : results)
        result.note =
            "the host task takes " + std::to_string(std::lround(work_steps * step_us)) + " us";
    return results;
}

} // namespace bench::solvers
