#include "edges.hpp"

#include <algorithm>
#include <functional>

namespace bench::launch {
namespace {

using Indices = std::vector<std::uint32_t>;

struct Uses {
    Indices writer; // none or one
    Indices readers;
};

// The tasks that `task` conflicts with, latest first. Also notes its own accesses.
Indices hazards(const Task &task, std::uint32_t index, std::vector<Uses> &uses) {
    Uses &output = uses[task.output];
    Indices found = output.readers;
    found.insert(found.end(), output.writer.begin(), output.writer.end());
    for (unsigned i = 0; i < input_count(task.kind); i++) {
        Uses &input = uses[task.inputs[i]];
        found.insert(found.end(), input.writer.begin(), input.writer.end());
        input.readers.push_back(index);
    }
    output = {{index}, {}};
    std::sort(found.begin(), found.end(), std::greater<>());
    return found;
}

// Gives `mark` to `start` and its ancestors, as far back as `earliest`.
void mark_ancestors(const Edges &edges, std::uint32_t start, std::uint32_t earliest,
                    std::uint32_t mark, Indices &marks) {
    Indices stack{start};
    while (!stack.empty()) {
        const std::uint32_t task = stack.back();
        stack.pop_back();
        if (task < earliest || marks[task] == mark)
            continue;
        marks[task] = mark;
        stack.insert(stack.end(), edges[task].begin(), edges[task].end());
    }
}

} // namespace

Edges minimal_edges(const std::vector<Task> &tasks, size_t buffer_count) {
    Edges edges(tasks.size());
    std::vector<Uses> uses(buffer_count);
    Indices known_to_precede(tasks.size(), 0); // nothing precedes task 0, so 0 is no mark
    for (std::uint32_t index = 0; index < tasks.size(); index++) {
        const Indices candidates = hazards(tasks[index], index, uses);
        for (const std::uint32_t candidate : candidates) {
            if (known_to_precede[candidate] == index)
                continue;
            edges[index].push_back(candidate);
            mark_ancestors(edges, candidate, candidates.back(), index, known_to_precede);
        }
        std::reverse(edges[index].begin(), edges[index].end());
    }
    return edges;
}

} // namespace bench::launch
