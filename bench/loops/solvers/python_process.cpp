// Each script describes what it and this process say to each other.
#include "python_process.hpp"

#include "../../applications/distance.hpp"
#include "../../check.hpp"

#include "python_programs_text.h"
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

// Runs its first argument. Triton reads a kernel's source through `inspect`, which cannot find the
// text of a plain `python3 -c`.
constexpr const char *run_with_source =
    "import linecache, sys\n"
    "text = sys.argv.pop(1)\n"
    "linecache.cache['stf-bench.py'] = len(text), None, text.splitlines(True), 'stf-bench.py'\n"
    "exec(compile(text, 'stf-bench.py', 'exec'))\n";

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

// A file in memory, which a child inherits.
int create_file() {
    const int file = memfd_create("stf-bench", 0);
    check_system(file >= 0, "memfd_create");
    return file;
}

// The state before a run, and then the state after it.
void write_states(int file, const Problem &problem) {
    const size_t bytes = problem.size * sizeof(double);
    check_system(ftruncate(file, static_cast<off_t>(2 * bytes)) == 0, "ftruncate");
    void *const memory =
        mmap(nullptr, 2 * bytes, PROT_WRITE | PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    check_system(memory != MAP_FAILED, "mmap");
    CHECK_CUDA(cudaMemcpy(memory, problem.initial.get(), bytes, cudaMemcpyDeviceToHost));
    CHECK_CUDA(cudaMemcpy(static_cast<double *>(memory) + problem.size, problem.expected.get(),
                          bytes, cudaMemcpyDeviceToHost));
    check_system(munmap(memory, 2 * bytes) == 0, "munmap");
}

// A script whose standard input is a socket, and whose first argument is the file's descriptor.
// It ends when the socket is closed.
class Process {
  public:
    Process(const unsigned char *script, int file, Names arguments) {
        int ends[2];
        check_system(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "socketpair");
        socket = ends[0];
        arguments.insert(arguments.begin(),
                         {reinterpret_cast<const char *>(script), std::to_string(file)});
        child = start_python(run_with_source, arguments, ends[1]);
        check_system(close(ends[1]) == 0, "close");
    }

    Process(const Process &) = delete;
    Process &operator=(const Process &) = delete;

    ~Process() {
        check_system(close(socket) == 0, "close");
        if (exists() && !succeeds(child))
            fail("python3", "its process failed");
    }

    bool exists() const { return child != 0; }

    std::string ask(const std::string &request) const {
        const std::string line = request + "\n";
        check_system(send(socket, line.data(), line.size(), MSG_NOSIGNAL) ==
                         static_cast<ssize_t>(line.size()),
                     "send");
        return receive();
    }

    std::string receive() const {
        std::string line;
        for (char c = 0; read(socket, &c, 1) == 1; line += c) {
            if (c == '\n')
                return line;
        }
        fail("python3", "its process ended early");
    }

  private:
    int socket = -1;
    pid_t child = 0;
};

// The process restores, times and checks a run by itself.
class InProcess : public applications::Trial {
  public:
    explicit InProcess(double tolerance) : tolerance(tolerance) {}

    void restore() override {}
    void submit() override {}

    void wait() override {
        const std::string line = ask_for_run();
        if (!(std::istringstream(line) >> times.wall_us >> times.host_us >> distance))
            fail("python3 gave an unreadable answer", line.c_str());
    }

    std::string check() override { return applications::check_distance(distance, tolerance); }
    std::optional<applications::Times> own_times() const override { return times; }

  private:
    virtual std::string ask_for_run() = 0;

    double tolerance;
    applications::Times times = {};
    double distance = 0;
};

class WithTorch final : public InProcess {
  public:
    WithTorch(const Solver &solver, int file, const Announce &announce)
        : InProcess(solver.tolerance), process(torch_programs_text, file, solver.torch_program) {
        // Each compilation gets the time of a turn.
        while ((choice = process.receive()) == "busy")
            announce("torch");
    }

    std::string note() const override { return choice; }

  private:
    std::string ask_for_run() override { return process.ask(""); }

    Process process;
    std::string choice; // of the formulation and the mode
};

// Importing PyTorch takes longer than measuring a workload, so all workloads use one process.
struct Shared {
    const int file = create_file();
    const Process process{python_programs_text, file, {}};
};

// It is never destroyed: the script ends when this process does.
const Shared &shared() {
    static const Shared *const only = new Shared;
    return *only;
}

class InShared final : public InProcess {
  public:
    InShared(const Names &program, const std::string &system, double tolerance)
        : InProcess(tolerance), system(system) {
        std::string request = "start " + system;
        for (const std::string &word : program)
            request += " " + word;
        shared().process.ask(request);
    }

    ~InShared() override { shared().process.ask("end " + system); }

    void end_warm_up() override {
        shared().process.ask("misses " + system);
        is_warm = true;
    }

    std::string check() override {
        const std::string misses = is_warm ? shared().process.ask("misses " + system) : "";
        const std::string wrong = InProcess::check();
        return wrong.empty() ? misses : wrong;
    }

  private:
    std::string ask_for_run() override { return shared().process.ask("run " + system); }

    std::string system;
    bool is_warm = false;
};

} // namespace

bool have_torch() {
    const pid_t child =
        start_python("import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))",
                     {}, STDIN_FILENO);
    return child != 0 && succeeds(child);
}

std::unique_ptr<applications::Trial> start_torch(const Problem &problem, const Announce &announce) {
    const int file = create_file();
    write_states(file, problem);
    auto trial = std::make_unique<WithTorch>(problem.solver, file, announce);
    check_system(close(file) == 0, "close");
    return trial;
}

std::string missing_in_python(const std::string &program, const std::string &system) {
    const Process &process = shared().process;
    return process.exists() ? process.ask("missing " + system + " " + program)
                            : "there is no python3";
}

std::unique_ptr<applications::Trial> start_in_python(const std::string &program,
                                                     const std::string &system, double tolerance) {
    return std::make_unique<InShared>(Names{program}, system, tolerance);
}

std::unique_ptr<applications::Trial> start_stf_python(const Problem &problem) {
    write_states(shared().file, problem);
    return std::make_unique<InShared>(problem.solver.python_program, "stf-python",
                                      problem.solver.tolerance);
}

} // namespace bench::solvers
