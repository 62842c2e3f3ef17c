// One epoch of a workload, as a list of tasks that every system submits in its own way.
#ifndef BENCH_LAUNCH_PROGRAM_HPP
#define BENCH_LAUNCH_PROGRAM_HPP

#include "arithmetic.hpp"

#include <array>
#include <vector>

namespace bench::launch {

// Each is the kernel of that name, but for `host`, which is mix_page_on_host.
enum class Kind : std::uint8_t { update, update_slowly, mix1, mix2, mix3, mix_page, host };

constexpr unsigned input_count(Kind kind) {
    if (kind == Kind::update || kind == Kind::update_slowly)
        return 0; // these read their output
    if (kind == Kind::mix2)
        return 2;
    return kind == Kind::mix3 ? 3 : 1;
}

// Buffers are numbered: the primer's, then the workload's own, then its temporaries.
using Buffer = std::uint32_t;
constexpr Buffer primer_buffers = 4;

// Kernels touch only a temporary's first block_threads words.
constexpr size_t temporary_words = (size_t{1} << 20) / sizeof(Word);

struct Task {
    Kind kind;
    Buffer output;
    std::array<Buffer, 3> inputs{};
    bool creates_output = false; // a temporary begins here
    bool ends_input = false;     // the first input is a temporary, and ends here
    bool sends_output = false;   // the output is read on the other of host and device
};

struct Program {
    std::vector<Task> tasks;

    // One task for each kernel that `tasks` has, on buffers of its own. Running it gets a system
    // past its one-off costs without showing it the workload's shape.
    std::vector<Task> primer;

    Buffer buffer_count = primer_buffers; // without the temporaries
    Buffer temporary_count = 0;
    size_t words = block_threads; // in each buffer

    // What the scenario adds: epochs take turns among sets of buffers, and some kernels' values
    // change every epoch.
    unsigned sets = 1;
    size_t first_changing = 0;
    size_t changing_count = 0;
};

// Tables of buffers have this many entries for each set.
inline size_t set_size(const Program &program) {
    return size_t{program.buffer_count} + program.temporary_count;
}

// Where the buffers that an epoch uses begin in such a table.
inline size_t set_start(const Program &program, unsigned epoch) {
    return epoch % program.sets * set_size(program);
}

inline Word kernel_value(const Program &program, size_t task, unsigned epoch) {
    const bool changes = task - program.first_changing < program.changing_count;
    return static_cast<Word>(task) + (changes ? epoch : 0);
}

inline Word host_value(size_t task) {
    return static_cast<Word>(task);
}

} // namespace bench::launch

#endif
