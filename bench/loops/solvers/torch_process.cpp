// torch_programs.py describes what the two processes say to each other.
#include "torch_process.hpp"

#include "../../applications/distance.hpp"
#include "../../check.hpp"

#include "torch_programs_text.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

namespace bench::solvers {
namespace {

void check_system(bool succeeded, const char *call) {
    if (!succeeded)
        fail(call, std::strerror(errno));
}

void check_spawn(int error) {
    if (error != 0)
        fail("starting python3", std::strerror(error));
}

// Runs the text with `input` as its standard input, and keeps its output out of the table. Returns
// 0 if there is no Python.
pid_t start_python(const char *text, const Names &arguments, int input) {
    std::vector<const char *> words = {"python3", "-c", text};
    for (const std::string &argument : arguments)
        words.push_back(argument.c_str());
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    check_spawn(posix_spawn_file_actions_init(&actions));
    if (input != STDIN_FILENO)
        check_spawn(posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO));
    check_spawn(posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO));
    pid_t child = 0;
    const int error = posix_spawnp(&child, "python3", &actions, nullptr,
                                   const_cast<char **>(words.data()), environ);
    check_spawn(posix_spawn_file_actions_destroy(&actions));
    if (error == ENOENT)
        return 0;
    check_spawn(error);
    return child;
}

bool succeeds(pid_t child) {
    int status = 0;
    check_system(waitpid(child, &status, 0) == child, "waitpid");
    return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS;
}

// A file in memory that holds both arrays, and that a child inherits.
int file_of(const double *initial, const double *expected, size_t size) {
    const size_t bytes = size * sizeof(double);
    const int file = memfd_create("stf-bench", 0);
    check_system(file >= 0, "memfd_create");
    check_system(ftruncate(file, static_cast<off_t>(2 * bytes)) == 0, "ftruncate");
    void *const memory =
        mmap(nullptr, 2 * bytes, PROT_WRITE | PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    check_system(memory != MAP_FAILED, "mmap");
    CHECK_CUDA(cudaMemcpy(memory, initial, bytes, cudaMemcpyDeviceToHost));
    CHECK_CUDA(
        cudaMemcpy(static_cast<double *>(memory) + size, expected, bytes, cudaMemcpyDeviceToHost));
    check_system(munmap(memory, 2 * bytes) == 0, "munmap");
    return file;
}

// The process restores, times and checks a run by itself.
class WithTorch final : public applications::Trial {
  public:
    WithTorch(const Solver &solver, const double *initial, const double *expected,
              const Announce &announce)
        : tolerance(solver.tolerance) {
        const int file = file_of(initial, expected, solver.state_size);
        int ends[2];
        check_system(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "socketpair");
        socket = ends[0];
        Names arguments = solver.torch_program;
        arguments.insert(arguments.begin(), std::to_string(file));
        child =
            start_python(reinterpret_cast<const char *>(torch_programs_text), arguments, ends[1]);
        check_system(close(ends[1]) == 0 && close(file) == 0, "close");

        // Each compilation gets the time of a turn.
        while ((choice = receive()) == "busy")
            announce("torch");
    }

    ~WithTorch() override {
        check_system(close(socket) == 0, "close");
        if (!succeeds(child))
            fail("torch", "its process failed");
    }

    void restore() override {}
    void submit() override { check_system(send(socket, "\n", 1, MSG_NOSIGNAL) == 1, "send"); }

    void wait() override {
        const std::string line = receive();
        if (!(std::istringstream(line) >> times.wall_us >> times.host_us >> distance))
            fail("torch gave an unreadable answer", line.c_str());
    }

    std::string check() override { return applications::check_distance(distance, tolerance); }
    std::optional<applications::Times> own_times() const override { return times; }
    std::string note() const override { return choice; }

  private:
    std::string receive() const {
        std::string line;
        for (char c = 0; read(socket, &c, 1) == 1; line += c) {
            if (c == '\n')
                return line;
        }
        fail("torch", "its process ended early");
    }

    double tolerance;
    int socket = -1;
    pid_t child = 0;
    std::string choice; // of the formulation and the mode
    applications::Times times = {};
    double distance = 0;
};

} // namespace

bool have_torch() {
    const pid_t child =
        start_python("import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))",
                     {}, STDIN_FILENO);
    return child != 0 && succeeds(child);
}

std::unique_ptr<applications::Trial> start_torch(const Solver &solver, const double *initial,
                                                 const double *expected, const Announce &announce) {
    return std::make_unique<WithTorch>(solver, initial, expected, announce);
}

} // namespace bench::solvers
