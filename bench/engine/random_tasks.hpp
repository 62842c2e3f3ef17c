// Random task graphs of the eight kernels.
#ifndef BENCH_ENGINE_RANDOM_TASKS_HPP
#define BENCH_ENGINE_RANDOM_TASKS_HPP

#include "../launch/edges.hpp"
#include "queues.hpp"

#include <random>

namespace bench::engine {

// Each is the kernel of that name. The first four update their output, and the rest overwrite it.
enum class Kind : std::uint8_t {
    stir,
    update,
    accumulate,
    blend,
    transform,
    rotate,
    combine,
    merge
};

struct Task {
    Kind kind;
    Buffer output;
    std::array<Buffer, 3> inputs; // as many as the kernel has
    Word value;
};

using Tasks = std::vector<Task>;

// A task's buffers all differ. No task overwrites a buffer before the same epoch has read it, so
// every task's result reaches the check.
Tasks draw_tasks(std::mt19937 &random, unsigned count);

launch::Edges minimal_edges(const Tasks &tasks);

template <class Queue> void issue(Queue &queue, const Task &task) {
    const InOut x{task.output};
    const Out y{task.output};
    const In a{task.inputs[0]}, b{task.inputs[1]}, c{task.inputs[2]};
    switch (task.kind) {
    case Kind::stir:
        return ISSUE(queue, stir, x);
    case Kind::update:
        return ISSUE(queue, update, x, task.value);
    case Kind::accumulate:
        return ISSUE(queue, accumulate, a, x, wide(task.value));
    case Kind::blend:
        return ISSUE(queue, blend, weight(task.value), a, b, x);
    case Kind::transform:
        return ISSUE(queue, transform, task.value, y, a);
    case Kind::rotate:
        return ISSUE(queue, rotate, rotation(task.value), a, y);
    case Kind::combine:
        return ISSUE(queue, combine, y, a, b);
    case Kind::merge:
        return ISSUE(queue, merge, y, a, b, c, task.value);
    }
}

} // namespace bench::engine

#endif
