// cholesky-32768: the tiled factorisation, with each tile of the triangle stored by itself.
#include "../applications/cholesky/problem.hpp"
#include "../applications/cholesky/stf_tasks.hpp"
#include "workloads.hpp"

namespace bench::spilling {
namespace {

using namespace cholesky;

constexpr size_t order = 32768;
constexpr size_t side = order / tiles_a_side;
constexpr size_t tile_bytes = side * side * sizeof(double);
constexpr size_t info_room = 4096;

// The systems take turns at one copy of the tiles. The whole matrix is only for checking.
struct Tiles {
    Problem problem{order};
    PinnedArray<double> elements{tile_count * side * side};

    double *at(Tile tile) const { return elements.get() + index_of(tile) * side * side; }

    void copy(cudaMemcpyKind kind) const {
        constexpr size_t width = side * sizeof(double), pitch = order * sizeof(double);
        for (size_t row = 0; row < tiles_a_side; row++) {
            for (size_t column = 0; column <= row; column++) {
                double *const host = at({row, column});
                double *const device = address_of(problem.matrix(), {row, column});
                CHECK_CUDA(kind == cudaMemcpyDeviceToHost
                               ? cudaMemcpy2D(host, width, device, pitch, width, side, kind)
                               : cudaMemcpy2D(device, pitch, host, width, width, side, kind));
            }
        }
    }
};

class Factorisation final : public applications::Trial {
  public:
    Factorisation(Tiles &tiles, stf_backend backend, bool is_capped)
        : tiles(tiles), ctx(create_stf_context(backend)),
          cap(is_capped ? tile_count / 2 * tile_bytes + libraries.workspace_bytes() + info_room
                        : 0) {
        check_stf(stf_memory_cap(ctx, cap));
        for (size_t i = 0; i < tile_count; i++)
            data.push_back(stf_data_wrap(ctx, tiles.elements.get() + i * side * side, side * side,
                                         sizeof(double)));
        acquire_all(ctx, data);
        infos = stf_data_split(ctx, stf_data_create(ctx, tiles_a_side, sizeof(int)), 1, 0, 0, 0);
    }

    ~Factorisation() override {
        release_all(ctx, data);
        check_stf(stf_context_destroy(ctx));
    }

    void restore() override {
        tiles.problem.restore();
        tiles.copy(cudaMemcpyDeviceToHost);
        release_all(ctx, data);
    }

    void submit() override {
        for (const Task &task : tasks)
            record(
                ctx, libraries, task, [&](Tile tile) { return data[index_of(tile)]; }, infos);
        check_stf(stf_submit(ctx));
    }

    void wait() override { check_stf(stf_wait(ctx)); }

    std::string check() override {
        acquire_all(ctx, data);
        tiles.copy(cudaMemcpyHostToDevice);
        int found[tiles_a_side];
        check_stf(stf_data_read(ctx, infos.whole, found, sizeof found));
        CHECK_CUDA(
            cudaMemcpy(tiles.problem.matrix().info, found, sizeof found, cudaMemcpyHostToDevice));
        if (cap != 0 && counters_of(ctx).peak_device_bytes > cap)
            return "it passed its cap";
        return tiles.problem.check(tiles_a_side);
    }

    void end_warm_up() override { warm = counters_of(ctx); }
    std::string note() const override { return describe_spills(ctx, warm); }

  private:
    const std::vector<Task> tasks = make_tasks();
    Tiles &tiles;
    Libraries libraries{side, side};
    stf_context *const ctx;
    const size_t cap;
    std::vector<stf_data> data;
    stf_tiles infos = {};
    stf_counters warm = {};
};

} // namespace

Case cholesky_case() {
    Case made;
    made.workload = "cholesky-" + std::to_string(order);
    made.scenario = "steady";
    made.systems = {"stf-capped", "stf"};
    made.extra_systems = {"stf-capped-stream"};
    made.run = [](const Names &systems, const Announce &announce) {
        Tiles tiles;
        const auto make = [&](const std::string &name) {
            return std::make_unique<Factorisation>(
                tiles, name == "stf-capped-stream" ? STF_STREAM_BACKEND : STF_GRAPH_BACKEND,
                name != "stf");
        };
        return applications::measure(systems, make, 1, announce, schedule);
    };
    return made;
}

} // namespace bench::spilling
