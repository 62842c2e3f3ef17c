#include "cases.hpp"

#include "../../applications/device_array.hpp"
#include "baseline.hpp"
#include "measure.hpp"
#include "stf_loop.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cmath>
#include <memory>
#include <thread>

namespace bench::bodies {
namespace {

// What is known so far. It is in memory that all the run's processes share, so both workloads
// report one measurement, and a loop that ends its process costs no other loop's figures.
struct Progress {
    struct {
        double stf_us, graph_us; // 0 if the loop did not run
        bool is_right;
    } outcomes[body_count];
    unsigned next;
    bool is_measuring; // loop `next`
};

std::shared_ptr<Progress> share_progress() {
    void *shared =
        mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        fail("mmap", std::strerror(errno));
    return {new (shared) Progress(),
            [](Progress *progress) { munmap(progress, sizeof *progress); }};
}

void print_heading(std::uint64_t seed) {
    std::printf("bodies of seed %" PRIu64 "\n%4s %4s %-16s %-7s %-10s %-8s %-6s %3s %-50s", seed,
                "loop", "rank", "extents", "indices", "contiguous", "access", "type", "ops",
                "features");
}

void print_description(size_t number, const Body &body) {
    constexpr const char *styles[] = {"STF_AT", "each", "raw"};
    std::string extents = std::to_string(body.extent[0]);
    for (int d = 1; d < body.rank; d++)
        extents += "x" + std::to_string(body.extent[d]);
    std::string indices = body.indices();
    indices.erase(std::remove(indices.begin(), indices.end(), ' '), indices.end());
    std::string features;
    for (const std::string &feature : body.features)
        features += (features.empty() ? "" : ",") + feature;
    std::printf("%4zu %4d %-16s %-7s %-10s %-8s %-6s %3d %-50s", number, body.rank, extents.c_str(),
                indices.c_str(), index_names[body.stored(0)],
                body.flat_data ? "raw-flat" : styles[static_cast<int>(body.access)], body.type(),
                body.operations, features.empty() ? "-" : features.c_str());
}

// Those of the bodies from `first` on.
std::vector<loops::Compiled> compile_baselines(const std::vector<Body> &bodies, size_t first) {
    const int capability = loops::device_capability();
    std::vector<loops::Compiled> compiled(bodies.size());
    std::atomic<size_t> next = first;
    std::vector<std::thread> threads(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
    for (std::thread &thread : threads) {
        thread = std::thread([&] {
            for (size_t n = next++; n < bodies.size(); n = next++)
                compiled[n] = loops::compile(baseline_source(bodies[n]), capability);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    return compiled;
}

void measure_remaining(std::uint64_t seed, Progress &progress, const Announce &announce) {
    const std::vector<Body> bodies = draw_bodies(seed, body_count);
    if (progress.next == 0) {
        print_heading(seed);
        std::printf(" %10s %10s %-6s %9s\n", "stf_us", "graph_us", "shape", "stf/graph");
        std::fflush(stdout);
    }
    std::vector<loops::Compiled> baselines = compile_baselines(bodies, progress.next);
    size_t bytes = 0;
    for (const Body &body : bodies)
        bytes = std::max(bytes, memory_bytes(body));
    const applications::DeviceArray<char> memory(bytes);

    for (; progress.next < body_count; progress.next++) {
        const unsigned n = progress.next;
        progress.is_measuring = true;
        const Measurement found =
            measure(bodies[n], loops::Module(std::move(baselines[n])), memory.get(), announce);
        progress.outcomes[n] = {found.stf_us, found.graph_us, found.problem.empty()};
        progress.is_measuring = false;
        print_description(n, bodies[n]);
        std::printf(" %10.2f %10.2f %-6s %9.3f%s%s\n", found.stf_us, found.graph_us,
                    found.shape.c_str(), found.stf_us / found.graph_us,
                    found.problem.empty() ? "" : "  FAILED: ", found.problem.c_str());
        std::fflush(stdout);
    }
    announce("");
}

bool skip_failed_loop(std::uint64_t seed, Progress &progress) {
    if (!progress.is_measuring)
        return false;
    print_description(progress.next, draw_bodies(seed, body_count)[progress.next]);
    std::printf("  FAILED: it crashed, hung or met an error; see standard error\n");
    std::fflush(stdout);
    progress.is_measuring = false;
    progress.next++;
    return true;
}

// The figures are those of the loops that were right. Any other loop fails both workloads.
std::vector<Result> summarise(const Progress &progress, bool worst_only) {
    std::vector<unsigned> counted;
    std::string problem;
    for (unsigned n = 0; n < body_count; n++) {
        if (progress.outcomes[n].is_right)
            counted.push_back(n);
        else
            problem += (problem.empty() ? "without loop " : ", ") + std::to_string(n);
    }
    std::string note;
    if (worst_only && !counted.empty()) {
        const auto ratio = [&](unsigned n) {
            return progress.outcomes[n].stf_us / progress.outcomes[n].graph_us;
        };
        counted = {*std::max_element(counted.begin(), counted.end(),
                                     [&](unsigned a, unsigned b) { return ratio(a) < ratio(b); })};
        note = "loop " + std::to_string(counted[0]);
    }
    double stf_us = counted.empty() ? 0 : 1;
    double graph_us = stf_us;
    for (const unsigned n : counted) {
        const double share = 1 / static_cast<double>(counted.size());
        stf_us *= std::pow(progress.outcomes[n].stf_us, share);
        graph_us *= std::pow(progress.outcomes[n].graph_us, share);
    }
    return {{"stf", stf_us, 0, note, problem}, {"graph", graph_us, 0, "", problem}};
}

} // namespace

std::vector<Case> cases(std::uint64_t seed) {
    const std::shared_ptr<Progress> progress = share_progress();
    std::vector<Case> both;
    for (const bool worst_only : {false, true}) {
        Case &each = both.emplace_back();
        each.workload = worst_only ? "bodies-worst" : "bodies-mean";
        each.scenario = "steady";
        each.systems = {"stf", "graph"};
        each.skip_failed_part = [=] { return skip_failed_loop(seed, *progress); };
        // The ratios need both systems, whichever are to be reported.
        each.run = [=](const Names &systems, const Announce &announce) {
            if (progress->next < body_count)
                measure_remaining(seed, *progress, announce);
            std::vector<Result> results;
            for (const Result &result : summarise(*progress, worst_only)) {
                if (std::count(systems.begin(), systems.end(), result.system) != 0)
                    results.push_back(result);
            }
            return results;
        };
    }
    return both;
}

void show(std::uint64_t seed, size_t number) {
    const Body body = draw_bodies(seed, body_count).at(number);
    print_heading(seed);
    std::printf("\n");
    print_description(number, body);
    std::printf("\n\n%s\n%s", loop_definition(body).c_str(), baseline_source(body).c_str());
}

} // namespace bench::bodies
