#include "workloads.hpp"

#include <algorithm>

namespace bench::launch {
namespace {

// Returns the first of them. Temporaries are numbered last, so add those afterwards.
Buffer add_buffers(Program &program, unsigned count) {
    program.buffer_count += count;
    return program.buffer_count - count;
}

// Rows of tasks, in which task (row, lane) reads the lanes of the row before that
// `lanes_read(row, lane)` lists. Rows write to `stored_rows` rows of buffers in rotation.
template <class LanesRead>
Program rows(unsigned width, unsigned tasks, unsigned stored_rows, LanesRead lanes_read) {
    constexpr Kind kinds[] = {Kind::mix1, Kind::mix2, Kind::mix3};
    Program program;
    const Buffer first = add_buffers(program, stored_rows * width);
    for (unsigned row = 0; row < tasks / width; row++) {
        const Buffer before = first + row % stored_rows * width;
        const Buffer after = first + (row + 1) % stored_rows * width;
        for (unsigned lane = 0; lane < width; lane++) {
            const std::vector<unsigned> read = lanes_read(row, lane);
            Task task{kinds[read.size() - 1], after + lane};
            for (size_t i = 0; i < read.size(); i++)
                task.inputs[i] = before + read[i];
            program.tasks.push_back(task);
        }
    }
    return program;
}

} // namespace

Program lanes(unsigned width, unsigned tasks) {
    Program program;
    const Buffer first = add_buffers(program, width);
    for (unsigned i = 0; i < tasks; i++)
        program.tasks.push_back({Kind::update, first + i % width});
    return program;
}

// Two rows of buffers add no edges here: the tasks that read a buffer are those whose outputs its
// next writer reads. The patterns below lack that symmetry, and store every row.
Program stencil(unsigned width, unsigned tasks) {
    return rows(width, tasks, 2, [&](unsigned, unsigned lane) {
        return std::vector<unsigned>{(lane + width - 1) % width, lane, (lane + 1) % width};
    });
}

Program butterflies(unsigned stages, unsigned tasks) {
    const unsigned width = 1U << stages;
    return rows(width, tasks, tasks / width, [&](unsigned row, unsigned lane) {
        return std::vector<unsigned>{lane, lane ^ (1U << row % stages)};
    });
}

Program random_rows(unsigned width, unsigned tasks) {
    Word state = 0;
    return rows(width, tasks, tasks / width, [&](unsigned, unsigned lane) {
        std::vector<unsigned> read{lane};
        for (int draw = 0; draw < 2; draw++) {
            state = mix(1, state);
            const unsigned other = (state >> 16) % width;
            if (std::find(read.begin(), read.end(), other) == read.end())
                read.push_back(other);
        }
        return read;
    });
}

// Numbered as a heap: node n has the children 2n and 2n + 1. Number 0 is the seed, which the
// leaves read and the last task replaces.
Program tree(unsigned tasks) {
    Program program;
    const Buffer seed = add_buffers(program, tasks);
    for (unsigned n = tasks - 1; n >= tasks / 2; n--)
        program.tasks.push_back({Kind::mix1, seed + n, {seed}});
    for (unsigned n = tasks / 2 - 1; n >= 1; n--)
        program.tasks.push_back({Kind::mix2, seed + n, {seed + 2 * n, seed + 2 * n + 1}});
    program.tasks.push_back({Kind::mix1, seed, {seed + 1}});
    return program;
}

Program uneven(unsigned tasks) {
    Program program = lanes(tasks, tasks);
    for (size_t i = 0; i < tasks; i += 16)
        program.tasks[i].kind = Kind::update_slowly;
    return program;
}

// Each temporary is written from the one before and then updated. In place of its update, the
// last is written back to the state.
Program temporaries(unsigned tasks) {
    Program program;
    const Buffer state = add_buffers(program, 1);
    program.temporary_count = tasks / 2;
    Buffer previous = state;
    for (Buffer next = program.buffer_count; next < set_size(program); next++) {
        Task write{Kind::mix1, next, {previous}};
        write.creates_output = true;
        write.ends_input = previous != state;
        program.tasks.push_back(write);
        program.tasks.push_back({Kind::update, next});
        previous = next;
    }
    program.tasks.back() = {Kind::mix1, state, {previous}};
    program.tasks.back().ends_input = true;
    return program;
}

// A strict chain, so that no system's way of tracking copies can change the DAG.
Program mixed(unsigned repeats) {
    Program program;
    program.words = page_words;
    const Buffer state = add_buffers(program, 1);
    const Buffer request = add_buffers(program, 1);
    const Buffer partial = add_buffers(program, 1);
    const Buffer reply = add_buffers(program, 1);

    Task produce{Kind::host, request, {state}};
    produce.sends_output = true;
    const Task begin{Kind::mix_page, partial, {request}};
    Task finish{Kind::mix_page, reply, {partial}};
    finish.sends_output = true;
    const Task consume{Kind::host, state, {reply}};
    for (unsigned i = 0; i < repeats; i++)
        program.tasks.insert(program.tasks.end(), {produce, begin, finish, consume});
    return program;
}

void add_primer(Program &program) {
    for (const Task &task : program.tasks) {
        const auto same_kind = [&](const Task &other) { return other.kind == task.kind; };
        if (task.kind != Kind::host &&
            std::none_of(program.primer.begin(), program.primer.end(), same_kind))
            program.primer.push_back({task.kind, 0, {1, 2, 3}});
    }
}

} // namespace bench::launch
