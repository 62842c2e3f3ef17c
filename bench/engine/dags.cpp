// never-twice and cycle-200, whose epochs are random task graphs.
#include "graph.hpp"
#include "random_tasks.hpp"
#include "trials.hpp"
#include "workloads.hpp"

namespace bench::engine {
namespace {

struct RandomEpochs {
    void draw_epochs(unsigned count, unsigned tasks) {
        epochs.resize(count);
        for (Tasks &epoch : epochs)
            epoch = draw_tasks(random, tasks);
    }

    template <class Queue> void run(Queue &queue) const {
        for (const Tasks &epoch : epochs) {
            for (const Task &task : epoch)
                issue(queue, task);
            queue.end_epoch();
        }
    }

    std::vector<Tasks> epochs;
    std::mt19937 random{1}; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same for every system
};

struct NeverTwice : RandomEpochs {
    static constexpr bool repeats = false;
    void draw() { draw_epochs(50, 256); }
};

// A run is one cycle.
struct Cycle : RandomEpochs {
    static constexpr bool repeats = true;
    Cycle() { draw_epochs(200, 32); }
    void draw() {}
};

// A queue that adds each kernel to a graph, after the nodes in `parents`.
struct NodeQueue {
    template <class Kernel, class Thread, class... Args>
    void issue(stf_site /*site*/, Kernel *kernel, Thread * /*thread*/, Args... args) {
        nodes.push_back(graph.add_kernel(parents, kernel, resolve(memory, args)...));
    }

    Graph &graph;
    Word *memory;
    Nodes parents = {};
    Nodes nodes = {};
};

launch::Edges chain_edges(size_t tasks) {
    launch::Edges edges(tasks);
    for (std::uint32_t task = 1; task < tasks; task++)
        edges[task] = {task - 1};
    return edges;
}

// One executable for each shape. A chain runs nothing side by side, but is quicker to launch.
class Executables final : public Checked<Cycle> {
  public:
    explicit Executables(bool chains) : chains(chains), graphs(program.epochs.size()) {
        for (size_t i = 0; i < graphs.size(); i++)
            build(graphs[i], program.epochs[i]);
    }

    void submit() override {
        for (Graph &graph : graphs)
            graph.launch(queue.stream);
    }

    void wait() override { queue.wait(); }
    std::string note() const override { return chains ? "chains" : "fewest edges"; }

  private:
    void build(Graph &graph, const Tasks &tasks) {
        const launch::Edges edges = chains ? chain_edges(tasks.size()) : minimal_edges(tasks);
        NodeQueue builder{graph, memory.get()};
        for (size_t task = 0; task < tasks.size(); task++) {
            builder.parents.clear();
            for (const std::uint32_t earlier : edges[task])
                builder.parents.push_back(builder.nodes[earlier]);
            issue(builder, tasks[task]);
        }
        graph.instantiate();
    }

    bool chains;
    StreamQueue queue{memory.get()};
    std::vector<Graph> graphs;
};

std::unique_ptr<applications::Trial> make_stf_or_graph(const std::string &system) {
    if (system == "stf")
        return std::make_unique<WithStf<Cycle>>();
    const auto make_with = [](unsigned setting) {
        return std::make_unique<Executables>(setting == 1);
    };
    return make_with(applications::fastest_setting(2, make_with));
}

} // namespace

std::vector<Result> measure_never_twice(const Names &systems, const Announce &announce) {
    return measure_per_task<NeverTwice>(systems, announce);
}

std::vector<Result> measure_cycle(const Names &systems, const Announce &announce) {
    return measure_per_task<Cycle>(systems, announce, make_stf_or_graph);
}

} // namespace bench::engine
