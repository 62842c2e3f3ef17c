#include "first_step.hpp"

#include "../../applications/device_array.hpp"
#include "../../stf_context.hpp"
#include "../../timing.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>

#include <fcntl.h>

namespace bench::solvers {
namespace {

constexpr unsigned most_rounds = 3;
constexpr double rounds_us = 8e6;        // no round starts later than this
constexpr unsigned process_limit_s = 55; // under the supervisor's limit for a turn
constexpr double checksum_tolerance = 1e-6;

double step_with_stf(const Solver &solver, double *state, const Stopwatch &watch) {
    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    solver.submit(ctx, solver.wrap(ctx, state), 1);
    check_stf(stf_wait(ctx));
    const double wall_us = watch.elapsed_us();
    check_stf(stf_context_destroy(ctx));
    return wall_us;
}

double step_with_nvrtc(const Solver &solver, double *state, const Stopwatch &watch) {
    const Baseline &plain = solver.baselines.at("graph");
    const applications::DeviceArray<double> scratch(solver.scratch_size);
    const loops::Module module(loops::compile(plain.source, loops::device_capability()));
    loops::launch_all(module, plain.step(state, scratch.get(), 0), cudaStreamLegacy);
    CHECK_CUDA(cudaDeviceSynchronize());
    return watch.elapsed_us();
}

// It is taken of the change, which may be small beside the state.
double checksum(const std::vector<double> &before, const std::vector<double> &after) {
    double sum = 0;
    for (size_t n = 0; n < before.size(); n++)
        sum += static_cast<double>(1 + n % 7) * std::fabs(after[n] - before[n]);
    return sum;
}

// Holds the disk caches of the processes that run in it, and what they print.
class Folder {
  public:
    Folder() : path(std::filesystem::temp_directory_path() / "stf-bench-XXXXXX") {
        if (mkdtemp(path.data()) == nullptr)
            fail(path.c_str(), std::strerror(errno));
        std::filesystem::create_directory(path + "/stf");
        std::filesystem::create_directory(path + "/cuda");
    }

    Folder(const Folder &) = delete;
    Folder &operator=(const Folder &) = delete;

    ~Folder() {
        std::error_code error;
        std::filesystem::remove_all(path, error);
        if (error)
            fail(path.c_str(), error.message().c_str());
    }

    // Returns whether the process succeeded.
    bool run(Names words) const {
        Names settings = {"STF_CACHE_DIR=" + path + "/stf", "CUDA_CACHE_PATH=" + path + "/cuda"};
        for (char **each = environ; *each != nullptr; each++) {
            const std::string setting = *each;
            if (setting.rfind("STF_CACHE_DIR=", 0) != 0 &&
                setting.rfind("CUDA_CACHE_PATH=", 0) != 0)
                settings.push_back(setting);
        }
        posix_spawn_file_actions_t actions;
        check_spawn(posix_spawn_file_actions_init(&actions));
        check_spawn(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output().c_str(),
                                                     O_WRONLY | O_CREAT | O_TRUNC, 0600));
        pid_t child = 0;
        check_spawn(posix_spawn(&child, words[0].c_str(), &actions, nullptr,
                                pointers_to(words).data(), pointers_to(settings).data()));
        check_spawn(posix_spawn_file_actions_destroy(&actions));
        int status = 0;
        if (waitpid(child, &status, 0) < 0)
            fail("waitpid", std::strerror(errno));
        return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS;
    }

    std::string output() const { return path + "/output"; }

  private:
    static void check_spawn(int error) {
        if (error != 0)
            fail("starting a process", std::strerror(error));
    }

    static std::vector<char *> pointers_to(Names &words) {
        std::vector<char *> pointers(words.size() + 1);
        for (size_t n = 0; n < words.size(); n++)
            pointers[n] = words[n].data();
        return pointers;
    }

    std::string path;
};

// One case's processes, which must all compute the same.
class Samples {
  public:
    Samples(const Solver &solver, const Announce &announce) : solver(solver), announce(announce) {}

    void take(const std::string &system, const Folder &folder) {
        announce(system);
        const bool succeeded = folder.run(
            {std::filesystem::read_symlink("/proc/self/exe"), "--first-step", solver.name, system});
        double wall_us = 0;
        double sum = 0;
        if (!succeeded || !(std::ifstream(folder.output()) >> wall_us >> sum)) {
            problems[system] = "its process failed or took too long; see standard error";
            return;
        }
        times[system].push_back(wall_us);
        if (expected_sum == 0)
            expected_sum = sum;
        if (!(std::fabs(sum - expected_sum) < checksum_tolerance * expected_sum))
            problems[system] = "its result differs from that of the case's first process";
    }

    void forget_times() { times.clear(); }

    std::vector<Result> results(const Names &systems) {
        std::vector<Result> all;
        for (const std::string &system : systems) {
            const std::vector<double> &own = times[system];
            all.push_back({system, own.empty() ? 0 : median(own), 0,
                           "of " + std::to_string(own.size()), problems[system]});
        }
        return all;
    }

  private:
    const Solver &solver;
    const Announce &announce;
    std::map<std::string, std::vector<double>> times;
    std::map<std::string, std::string> problems;
    double expected_sum = 0;
};

} // namespace

std::vector<Result> measure_first_process(const Solver &solver, const Names &systems,
                                          const Announce &announce) {
    Samples samples(solver, announce);
    const Stopwatch watch;
    for (unsigned round = 0; round < most_rounds && watch.elapsed_us() < rounds_us; round++) {
        for (size_t turn = 0; turn < systems.size(); turn++)
            samples.take(systems[(round + turn) % systems.size()], Folder());
    }
    return samples.results(systems);
}

std::vector<Result> measure_later_process(const Solver &solver, const Names &systems,
                                          const Announce &announce) {
    Samples samples(solver, announce);
    const Folder folder;
    for (const std::string &system : systems)
        samples.take(system, folder);
    samples.forget_times();
    const Stopwatch watch;
    for (unsigned round = 0; round < most_rounds && watch.elapsed_us() < rounds_us; round++) {
        for (const std::string &system : systems)
            samples.take(system, folder);
    }
    return samples.results(systems);
}

void print_first_step(const Solver &solver, const std::string &system) {
    alarm(process_limit_s);
    const std::vector<double> before = solver.initial_state();
    const size_t bytes = before.size() * sizeof(double);
    CHECK_CUDA(cudaSetDevice(0));
    CHECK_CUDA(cudaDeviceSynchronize());

    const Stopwatch watch;
    const applications::DeviceArray<double> state(before.size());
    CHECK_CUDA(cudaMemcpy(state.get(), before.data(), bytes, cudaMemcpyHostToDevice));
    const double wall_us = system == "stf" ? step_with_stf(solver, state.get(), watch)
                                           : step_with_nvrtc(solver, state.get(), watch);

    std::vector<double> after(before.size());
    CHECK_CUDA(cudaMemcpy(after.data(), state.get(), bytes, cudaMemcpyDeviceToHost));
    std::printf("%.1f %.17g\n", wall_us, checksum(before, after));
}

} // namespace bench::solvers
