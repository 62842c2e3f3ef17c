#include "supervise.hpp"

#include "check.hpp"
#include "report.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>
#include <new>

namespace bench {
namespace {

constexpr unsigned turn_limit_s = 60;

// In memory that the child shares with its parent, which reads it once the child has ended.
struct Progress {
    size_t next_case = 0;
    char system[32] = ""; // whose code is running
    bool found_gpu = false;
    bool failed = false;
};

std::string gpu_name() {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess || count == 0)
        fail("no GPU, and the benchmarks need one", cudaGetErrorString(error));
    cudaDeviceProp properties;
    CHECK_CUDA(cudaGetDeviceProperties(&properties, 0));
    CHECK_CUDA(cudaSetDevice(0));
    return properties.name;
}

void run_remaining(const std::vector<Case> &cases, std::FILE *json, Progress &progress) {
    const Announce announce = [&](const std::string &system) {
        std::snprintf(progress.system, sizeof progress.system, "%s", system.c_str());
        alarm(turn_limit_s);
    };
    announce("");
    const std::string gpu = gpu_name();
    if (!progress.found_gpu)
        print_heading(gpu);
    progress.found_gpu = true;

    for (; progress.next_case < cases.size(); progress.next_case++) {
        const Case &each = cases[progress.next_case];
        const std::vector<Result> results = each.run(each.systems, announce);
        announce("");
        print_results(each, results);
        if (json != nullptr)
            write_json(json, gpu, each, results);
        for (const Result &result : results)
            progress.failed = progress.failed || !result.problem.empty();
    }
}

// Returns the child's wait status.
int run_child(const std::vector<Case> &cases, std::FILE *json, Progress &progress) {
    const pid_t child = fork();
    if (child < 0)
        fail("fork", std::strerror(errno));
    if (child == 0) {
        try {
            run_remaining(cases, json, progress);
        } catch (const std::exception &error) {
            fail("exception", error.what());
        }
        std::_Exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (waitpid(child, &status, 0) < 0)
        fail("waitpid", std::strerror(errno));
    return status;
}

// Reports the system that the child died in, and takes it out of its case. With no system to
// blame, or none left, the case is given up.
void drop_culprit(Case &each, int status, Progress &progress) {
    const auto culprit = std::find(each.systems.begin(), each.systems.end(), progress.system);
    const bool known = culprit != each.systems.end();

    Result result;
    result.system = known ? *culprit : "all";
    result.problem = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see standard error";
    print_results(each, {result});
    progress.failed = true;

    if (known)
        each.systems.erase(culprit);
    if (!known || each.systems.empty())
        progress.next_case++;
}

} // namespace

bool run_supervised(std::vector<Case> cases, std::FILE *json) {
    void *shared =
        mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        fail("mmap", std::strerror(errno));
    Progress &progress = *new (shared) Progress;

    while (progress.next_case < cases.size()) {
        const int status = run_child(cases, json, progress);
        if (!progress.found_gpu)
            break;
        if (progress.next_case == cases.size())
            break;
        Case &stopped = cases[progress.next_case];
        if (!stopped.skip_failed_part || !stopped.skip_failed_part())
            drop_culprit(stopped, status, progress);
    }
    const bool passed = progress.found_gpu && !progress.failed;
    munmap(shared, sizeof(Progress));
    return passed;
}

} // namespace bench
