#include "random_tasks.hpp"

#include <algorithm>
#include <bitset>
#include <numeric>

namespace bench::engine {
namespace {

constexpr unsigned input_counts[] = {0, 0, 1, 2, 1, 1, 2, 3}; // by Kind

unsigned input_count(const Task &task) {
    return input_counts[static_cast<size_t>(task.kind)];
}

} // namespace

Tasks draw_tasks(std::mt19937 &random, unsigned count) {
    std::array<Buffer, buffer_count> buffers{};
    std::iota(buffers.begin(), buffers.end(), 0);
    std::bitset<buffer_count> was_read; // since it was last written
    Tasks tasks;
    while (tasks.size() < count) {
        Task task{static_cast<Kind>(random() % std::size(input_counts)), 0, {}, 0};
        const bool overwrites = task.kind >= Kind::transform;
        if (overwrites && was_read.none())
            continue;
        do {
            for (unsigned i = 0; i <= task.inputs.size(); i++)
                std::swap(buffers[i], buffers[i + random() % (buffer_count - i)]);
        } while (overwrites && !was_read[buffers[0]]);

        task.output = buffers[0];
        was_read.reset(task.output);
        for (unsigned i = 0; i < input_count(task); i++) {
            task.inputs[i] = buffers[i + 1];
            was_read.set(task.inputs[i]);
        }
        task.value = static_cast<Word>(random());
        tasks.push_back(task);
    }
    return tasks;
}

// Only the buffers matter, so the launch suite's tasks with as many inputs can stand in.
launch::Edges minimal_edges(const Tasks &tasks) {
    constexpr launch::Kind with_inputs[] = {launch::Kind::update, launch::Kind::mix1,
                                            launch::Kind::mix2, launch::Kind::mix3};
    std::vector<launch::Task> alike;
    for (const Task &task : tasks)
        alike.push_back({with_inputs[input_count(task)], task.output, task.inputs});
    return launch::minimal_edges(alike, buffer_count);
}

} // namespace bench::engine
