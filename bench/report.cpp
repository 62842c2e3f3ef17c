#include "report.hpp"

#include "check.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace bench {
namespace {

void flush(std::FILE *file) {
    if (std::fflush(file) != 0 || std::ferror(file) != 0)
        fail("writing the results", std::strerror(errno));
}

// A figure, and stf's divided by it. A 0 leaves its column blank.
void print_metric(double figure, double stf_figure) {
    if (figure > 0)
        std::printf(" %9.*f", figure < 1000 ? 3 : 0, figure);
    else
        std::printf(" %9s", "");
    if (figure > 0 && stf_figure > 0)
        std::printf(" %8.3f", stf_figure / figure);
    else
        std::printf(" %8s", "");
}

std::string json_escaped(const std::string &text) {
    std::string escaped;
    for (const char c : text) {
        if (c == '"' || c == '\\')
            escaped += '\\';
        escaped += c;
    }
    return escaped;
}

} // namespace

void print_heading(const std::string &gpu) {
    std::printf("%s; median microseconds per task, epoch, factorisation, call, step, sweep or "
                "iteration\n"
                "under 1 in stf/this, stf is faster\n\n",
                gpu.c_str());
    std::printf("%-15s %-13s %-14s %9s %8s %9s %8s\n", "workload", "scenario", "system", "wall_us",
                "stf/this", "host_us", "stf/this");
    flush(stdout);
}

void print_results(const Case &each, const std::vector<Result> &results) {
    const auto stf = std::find_if(results.begin(), results.end(), [](const Result &result) {
        return result.system == "stf" || result.system == "stf-python";
    });
    for (const Result &result : results) {
        const bool first = &result == &results.front();
        const bool compare = stf != results.end() && &result != &*stf;
        std::printf("%-15s %-13s %-14s", first ? each.workload.c_str() : "",
                    first ? each.scenario.c_str() : "", result.system.c_str());
        print_metric(result.wall_us, compare ? stf->wall_us : 0);
        print_metric(result.host_us, compare ? stf->host_us : 0);
        if (!result.note.empty())
            std::printf("  %s", result.note.c_str());
        if (!result.problem.empty())
            std::printf("  FAILED: %s", result.problem.c_str());
        std::printf("\n");
    }
    flush(stdout);
}

void write_json(std::FILE *file, const std::string &gpu, const Case &each,
                const std::vector<Result> &results) {
    const auto write = [&](const Result &result, const char *metric, double value) {
        if (value <= 0 || !result.problem.empty())
            return;
        std::fprintf(file,
                     R"({"workload": "%s", "scenario": "%s", "system": "%s", )"
                     R"("metric": "%s", "value": %.6g, "gpu": "%s"})"
                     "\n",
                     each.workload.c_str(), each.scenario.c_str(), result.system.c_str(), metric,
                     value, json_escaped(gpu).c_str());
    };
    for (const Result &result : results) {
        write(result, "wall_us", result.wall_us);
        write(result, "host_us", result.host_us);
    }
    flush(file);
}

} // namespace bench
