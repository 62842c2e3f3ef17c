// stf, on tiles of one matrix in device memory.
#include "stf_tasks.hpp"
#include "systems.hpp"

namespace bench::cholesky {
namespace {

class StfSystem final : public System {
  public:
    explicit StfSystem(const Matrix &matrix) : libraries(tile_order(matrix), matrix.order) {
        const stf_data elements = stf_data_wrap_shape(
            ctx, matrix.elements, stf_shape_2d(matrix.order, matrix.order, sizeof(double)));
        tiles = stf_data_split(ctx, elements, tile_order(matrix), tile_order(matrix), 0, 0);
        infos = stf_data_split(ctx, stf_data_wrap(ctx, matrix.info, tiles_a_side, sizeof(int)), 1,
                               0, 0, 0);
        return_matrix();
    }

    ~StfSystem() override {
        take_matrix();
        check_stf(stf_context_destroy(ctx));
    }

    void take_matrix() override {
        for (const stf_data data : {tiles.whole, infos.whole})
            check_stf(stf_data_unfreeze(ctx, data, nullptr));
    }

    void return_matrix() override {
        stf_view view;
        for (const stf_data data : {tiles.whole, infos.whole})
            check_stf(stf_data_freeze(ctx, stf_inout(data), nullptr, &view));
    }

    void submit() override {
        const auto at = [&](Tile tile) {
            return stf_tile(ctx, tiles, tile.row, tile.column, 0, 0);
        };
        for (const Task &task : tasks)
            record(ctx, libraries, task, at, infos);
        check_stf(stf_submit(ctx));
    }

    void wait() override { check_stf(stf_wait(ctx)); }

    std::string check_cache() override {
        stf_counters counters;
        check_stf(stf_context_counters(ctx, &counters));
        const std::string wrong = check_one_miss(ctx);
        return wrong.empty() && counters.patched_nodes != 0 ? "an unchanged task was captured again"
                                                            : wrong;
    }

  private:
    const std::vector<Task> tasks = make_tasks();
    Libraries libraries;
    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    stf_tiles tiles = {};
    stf_tiles infos = {};
};

} // namespace

std::unique_ptr<System> make_stf_system(const Matrix &matrix) {
    return std::make_unique<StfSystem>(matrix);
}

} // namespace bench::cholesky
