// stf-bench: stf beside its baselines. docs/benchmarks.md describes what is measured.
#include "applications/blas/cases.hpp"
#include "applications/cg/cases.hpp"
#include "applications/cholesky/cases.hpp"
#include "applications/elementwise/cases.hpp"
#include "check.hpp"
#include "engine/cases.hpp"
#include "launch/cases.hpp"
#include "loops/bodies/cases.hpp"
#include "loops/solvers/cases.hpp"
#include "select.hpp"
#include "spilling/workloads.hpp"
#include "supervise.hpp"

#include <cerrno>
#include <charconv>
#include <cstring>
#include <optional>
#include <random>

namespace bench {
namespace {

constexpr int exit_usage = 2;

struct Options {
    bool help = false;
    bool first_step = false;
    const char *json_path = nullptr;
    std::optional<std::uint64_t> seed;
    std::optional<std::uint64_t> body_to_show;
    Names names;
    std::string problem; // the first
};

std::vector<Case> all_cases(std::uint64_t seed) {
    std::vector<Case> all;
    const auto add = [&](const char *group, const std::vector<Case> &suite) {
        for (const Case &each : suite)
            all.emplace_back(each).groups = {group};
    };
    add("floor", launch::cases());
#if BENCH_HAVE_LINEAR_ALGEBRA
    add("floor", cholesky::cases());
    add("floor", blas::cases());
#endif
    add("floor", cg::cases());
    add("floor", elementwise::cases());
    add("loops", bodies::cases(seed));
    for (const Case &each : solvers::cases())
        all.push_back(each);
    add("engine", engine::cases());
#if BENCH_HAVE_LINEAR_ALGEBRA
    add("engine", {cg::cublas_case()});
#endif
    add("python", solvers::python_cases());
#if BENCH_HAVE_LINEAR_ALGEBRA
    add("spilling", {spilling::cholesky_case()});
#endif
    add("spilling", {spilling::sweep_case()});
    return all;
}

std::optional<std::uint64_t> number_of(const char *text) {
    if (text == nullptr)
        return std::nullopt;
    const char *const end = text + std::strlen(text);
    std::uint64_t number = 0;
    const std::from_chars_result result = std::from_chars(text, end, number);
    if (result.ec != std::errc() || result.ptr != end)
        return std::nullopt;
    return number;
}

// `argv` ends with a null pointer, which an option at the end gets as its value.
Options parse(int argc, char **argv) {
    Options options;
    for (int i = 1; i < argc && options.problem.empty(); i++) {
        const std::string word = argv[i];
        if (word == "--help" || word == "-h") {
            options.help = true;
        } else if (word == "--first-step") {
            options.first_step = true;
        } else if (word == "--json") {
            options.json_path = argv[++i];
            if (options.json_path == nullptr)
                options.problem = "'--json' needs a file";
        } else if (word == "--seed") {
            options.seed = number_of(argv[++i]);
            if (!options.seed)
                options.problem = "'--seed' needs a whole number";
        } else if (word == "--show-body") {
            options.body_to_show = number_of(argv[++i]);
            if (!options.body_to_show || *options.body_to_show >= bodies::body_count)
                options.problem =
                    "'--show-body' needs a number under " + std::to_string(bodies::body_count);
        } else {
            options.names.push_back(word);
        }
    }
    return options;
}

void print_names(std::FILE *file, const char *kind, const Names &names) {
    std::fprintf(file, "  %s:", kind);
    for (const std::string &name : names)
        std::fprintf(file, " %s", name.c_str());
    std::fprintf(file, "\n");
}

void print_usage(std::FILE *file, const Vocabulary &vocabulary) {
    std::fprintf(file, "usage: stf-bench [--json FILE] [--seed SEED] [NAME...]\n"
                       "       stf-bench --seed SEED --show-body NUMBER\n"
                       "       stf-bench --first-step WORKLOAD SYSTEM\n"
                       "Each NAME narrows the run. A workload and a scenario named together\n"
                       "also run if they are not in the default set. SEED draws the loops of\n"
                       "bodies-mean and bodies-worst, and --show-body prints one of them.\n"
                       "--first-step is one process of first-process or later-process.\n");
    print_names(file, "groups", vocabulary.groups);
    print_names(file, "workloads", vocabulary.workloads);
    print_names(file, "scenarios", vocabulary.scenarios);
    print_names(file, "systems", vocabulary.systems);
}

int run_first_step(const Names &names) {
    if (names.size() == 2 && solvers::run_first_step(names[0], names[1]))
        return EXIT_SUCCESS;
    std::fprintf(
        stderr,
        "stf-bench: '--first-step' needs a workload, such as flow-800, and then stf or nvrtc\n");
    return exit_usage;
}

int run(const std::vector<Case> &cases, const char *json_path) {
    if (cases.empty()) {
        std::fprintf(stderr, "stf-bench: no benchmark has all of these names\n");
        return exit_usage;
    }
    std::FILE *json = json_path != nullptr ? std::fopen(json_path, "w") : nullptr;
    if (json_path != nullptr && json == nullptr)
        fail(json_path, std::strerror(errno));
    const bool passed = run_supervised(cases, json);
    if (json != nullptr && std::fclose(json) != 0)
        fail(json_path, std::strerror(errno));
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace
} // namespace bench

int main(int argc, char **argv) {
    using namespace bench;
    Options options = parse(argc, argv);
    const std::uint64_t seed = options.seed ? *options.seed : std::random_device()();
    const std::vector<Case> cases = all_cases(seed);
    const Vocabulary vocabulary = vocabulary_of(cases);
    for (const std::string &name : options.names) {
        if (options.problem.empty() && !knows(vocabulary, name))
            options.problem = "'" + name + "' names nothing in this build";
    }

    if (options.help) {
        print_usage(stdout, vocabulary);
        return EXIT_SUCCESS;
    }
    if (!options.problem.empty()) {
        std::fprintf(stderr, "stf-bench: %s\n", options.problem.c_str());
        print_usage(stderr, vocabulary);
        return exit_usage;
    }
    if (options.body_to_show) {
        bodies::show(seed, *options.body_to_show);
        return EXIT_SUCCESS;
    }
    if (options.first_step)
        return run_first_step(options.names);
    return run(select_cases(cases, options.names), options.json_path);
}
