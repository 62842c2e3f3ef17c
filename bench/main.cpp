// stf-bench: stf beside its baselines. docs/benchmarks.md describes what is measured.
#include "applications/blas/cases.hpp"
#include "applications/cg/cases.hpp"
#include "applications/cholesky/cases.hpp"
#include "applications/elementwise/cases.hpp"
#include "check.hpp"
#include "launch/cases.hpp"
#include "select.hpp"
#include "supervise.hpp"

#include <cerrno>
#include <cstring>

namespace bench {
namespace {

constexpr int exit_usage = 2;

std::vector<Case> all_cases() {
    const std::vector<Case> suites[] = {
        launch::cases(),
#if BENCH_HAVE_LINEAR_ALGEBRA
        cholesky::cases(),
        blas::cases(),
#endif
        cg::cases(),
        elementwise::cases(),
    };
    std::vector<Case> all;
    for (const std::vector<Case> &suite : suites)
        all.insert(all.end(), suite.begin(), suite.end());
    return all;
}

void print_names(std::FILE *file, const char *kind, const Names &names) {
    std::fprintf(file, "  %s:", kind);
    for (const std::string &name : names)
        std::fprintf(file, " %s", name.c_str());
    std::fprintf(file, "\n");
}

void print_usage(std::FILE *file, const Vocabulary &vocabulary) {
    std::fprintf(file, "usage: stf-bench [--json FILE] [NAME...]\n"
                       "Each NAME narrows the run. A workload and a scenario named together\n"
                       "also run if they are not in the default set.\n");
    print_names(file, "workloads", vocabulary.workloads);
    print_names(file, "scenarios", vocabulary.scenarios);
    print_names(file, "systems", vocabulary.systems);
}

int run(const std::vector<Case> &cases, const char *json_path) {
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
    const std::vector<Case> cases = all_cases();
    const Vocabulary vocabulary = vocabulary_of(cases);

    const char *json_path = nullptr;
    Names names;
    for (int i = 1; i < argc; i++) {
        const std::string word = argv[i];
        if (word == "--help" || word == "-h") {
            print_usage(stdout, vocabulary);
            return EXIT_SUCCESS;
        }
        if (word == "--json" && i + 1 < argc) {
            json_path = argv[++i];
        } else if (knows(vocabulary, word)) {
            names.push_back(word);
        } else {
            std::fprintf(stderr, "stf-bench: '%s' %s\n", argv[i],
                         word == "--json" ? "needs a file" : "names nothing in this build");
            print_usage(stderr, vocabulary);
            return exit_usage;
        }
    }

    const std::vector<Case> selected = select_cases(cases, names);
    if (selected.empty()) {
        std::fprintf(stderr, "stf-bench: no benchmark has all of these names\n");
        return exit_usage;
    }
    return run(selected, json_path);
}
