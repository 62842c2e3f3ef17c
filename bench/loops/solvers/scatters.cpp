// Array programs whose points do not know beforehand where their results go: a prefix sum, k-means
// and a breadth-first search.
#include "../../check.hpp"
#include "array_program.hpp"
#include "cub_scan.hpp"

#include "scatters_kernels_text.h"

namespace bench::solvers {
namespace {

STF_LOOP(running_sum, (i), (STF_EACH_IN(unsigned, x), STF_INCLUSIVE_SCAN(STF_SUM(unsigned, sum))),
         { *sum += x; });

STF_DEFINITIONS(
    clusters, enum {dimensions = 16, centre_count = 32};
    typedef struct { alignas(16) float x[dimensions]; } point;);

STF_LOOP_USING(assign, (clusters), (i),
               (STF_EACH_IN(point, own), STF_IN(point, centres), STF_EACH_OUT(int, label)), {
                   float least = INFINITY;
                   int nearest = 0;
                   for (int c = 0; c < centre_count; c++) {
                       float distance = 0;
                       for (int d = 0; d < dimensions; d++)
                           distance += (own.x[d] - centres[c].x[d]) * (own.x[d] - centres[c].x[d]);
                       if (distance < least) {
                           least = distance;
                           nearest = c;
                       }
                   }
                   *label = nearest;
               });

STF_LOOP_USING(gather, (clusters), (i),
               (STF_EACH_IN(point, own), STF_EACH_IN(int, label), STF_BINS(STF_SUM(float, sums)),
                STF_BINS(STF_SUM(int, counts))),
               {
                   for (int d = 0; d < dimensions; d++)
                       sums[label * dimensions + d] += own.x[d];
                   counts[label] += 1;
               });

STF_LOOP_USING(move, (clusters), (c),
               (STF_IN(float, sums), STF_EACH_IN(int, count), STF_EACH_INOUT(point, centre)), {
                   if (count == 0)
                       return;
                   for (int d = 0; d < dimensions; d++)
                       centre->x[d] = sums[c * dimensions + d] / (float)count;
               });

STF_LOOP(start, (i),
         (STF_EACH_OUT(int, depth), STF_EACH_OUT(int, first), STF_EACH_OUT(int, second)), {
             *depth = i == 0 ? 0 : -1;
             *first = *second = 0;
         });

STF_LOOP(set, (i), (STF_VALUE(int, value), STF_EACH_OUT(int, length)), { *length = value; });

STF_LOOP(expand, (i),
         (STF_UPPER_BOUND(i, int, length), STF_EACH_IN(int, node), STF_IN(int, starts),
          STF_IN(int, edges), STF_INOUT(int, depth), STF_OUT(int, next), STF_INOUT(int, found)),
         {
             const int level = depth[node] + 1;
             for (int e = starts[node]; e < starts[node + 1]; e++)
                 if (stf_atomic_cas_i32(&depth[edges[e]], -1, level) == -1)
                     next[stf_atomic_add_i32(found, 1)] = edges[e];
         });

constexpr int side = 1024, nodes = side * side;

// The start of each node's edges, and then the edges, of which a node has up to four.
void fill_grid_graph(double *state) {
    std::vector<int> starts, edges;
    for (int node = 0; node < nodes; node++) {
        const int x = node % side, y = node / side;
        starts.push_back(static_cast<int>(edges.size()));
        for (const int step :
             {y > 0 ? -side : 0, x > 0 ? -1 : 0, x + 1 < side ? 1 : 0, y + 1 < side ? side : 0}) {
            if (step != 0)
                edges.push_back(node + step);
        }
    }
    starts.resize(nodes + 2, static_cast<int>(edges.size()));
    starts.insert(starts.end(), edges.begin(), edges.end());
    CHECK_CUDA(
        cudaMemcpy(state, starts.data(), starts.size() * sizeof(int), cudaMemcpyHostToDevice));
}

} // namespace

Solver scan() {
    constexpr int n = 1 << 26;
    constexpr size_t cub_bytes = 1 << 20;
    const stf_shape vector = stf_shape_1d(n, sizeof(int));
    const auto record = [](stf_context *ctx, const Data &d, unsigned /*call*/) {
        stf_run(ctx, running_sum, stf_range(n), d[0], d[1]);
    };
    Solver solver = solver_of<int>("scan", scatters_kernels_text,
                                   {{vector, vector}, 1, {}, {}, record, nullptr});
    solver.fill_state = [](double *state) {
        applications::random_indices(reinterpret_cast<int *>(state), 2 * size_t{n}, 1000, 1000);
    };
    solver.scratch_size = cub_bytes / sizeof(double);
    const auto step = [](double *state, double *scratch, unsigned /*shape*/) -> Launches {
        auto *const terms = reinterpret_cast<unsigned *>(state);
        return {loops::captured([=](cudaStream_t stream) {
            cub_scan(terms, terms + n, n, scratch, cub_bytes, stream);
        })};
    };
    solver.baselines = {{"cub", {solver.baselines.at("graph").source, 1, step}}};
    return solver;
}

Solver kmeans() {
    constexpr int n = 1 << 20;
    const auto record = [](stf_context *ctx, const Data &d, unsigned /*call*/) {
        stf_run(ctx, assign, stf_range(n), d[0], d[1], d[2]);
        stf_run(ctx, gather, stf_range(n), d[0], d[2], d[3], d[4]);
        stf_run(ctx, move, stf_range(centre_count), d[3], d[4], d[1]);
    };
    const auto launch = [](const std::vector<float *> &a, unsigned threads) -> Launches {
        const unsigned blocks = std::min(128 * 2048 / threads, 128U * 32);
        return {{"clear_sums", 1, centre_count * dimensions, {a[3], a[4]}},
                {"assign_and_gather", blocks, threads, {int{n}, a[0], a[1], a[3], a[4]}},
                {"move_centres", 1, centre_count * dimensions, {a[3], a[4], a[1]}}};
    };
    Solver solver = solver_of<float>(
        "kmeans", scatters_kernels_text,
        {{stf_shape_1d(n, sizeof(point)), stf_shape_1d(centre_count, sizeof(point))},
         1,
         {n, size_t{centre_count} * dimensions, centre_count},
         {},
         record,
         launch});
    solver.steps_a_run = 10;
    solver.tolerance = 5e-3; // rounding sends a few points to other centres
    return solver;
}

Solver bfs() {
    const auto record = [](stf_context *ctx, const Data &d, unsigned /*call*/) {
        const stf_data queues[] = {d[3], d[4]}, lengths[] = {d[5], d[6]};
        stf_run(ctx, start, stf_range(nodes), d[2], queues[0], queues[1]);
        stf_run(ctx, set, stf_range(1), 1, lengths[0]);
        stf_run(ctx, set, stf_range(1), 0, lengths[1]);
        stf_while(ctx, lengths[0], nodes) {
            for (int n = 0; n < 2; n++) {
                stf_run(ctx, expand, stf_range(nodes), lengths[n], queues[n], d[0], d[1], d[2],
                        queues[1 - n], lengths[1 - n]);
                stf_run(ctx, set, stf_range(1), 0, lengths[n]);
            }
        }
    };
    const auto launch = [](const std::vector<int *> &a, unsigned threads) -> Launches {
        const auto levels = [=](cudaGraphConditionalHandle handle) -> Launches {
            return {{"expand", 128, threads, {a[5], a[3], a[0], a[1], a[2], a[4], a[6]}},
                    {"clear", 1, 1, {a[5]}},
                    {"expand", 128, threads, {a[6], a[4], a[0], a[1], a[2], a[3], a[5]}},
                    {"clear_and_test", 1, 1, {a[6], a[5], handle}}};
        };
        return {{"start", nodes / 256, 256, {a[2], a[3], a[5], a[6]}}, loops::while_node(levels)};
    };
    Solver solver = solver_of<int>(
        "bfs", scatters_kernels_text,
        {{stf_shape_1d(nodes + 2, sizeof(int)), stf_shape_1d(size_t{4} * nodes, sizeof(int)),
          stf_shape_1d(nodes, sizeof(int))},
         1,
         {nodes, nodes, 1, 1},
         {},
         record,
         launch});
    solver.fill_state = fill_grid_graph;
    solver.steps_a_run = 1;
    solver.iterations_a_step = 2 * side - 1;
    return solver;
}

} // namespace bench::solvers
