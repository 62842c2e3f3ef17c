// stf, used as its documentation shows: every task is recorded anew for every factorisation.
#include "../../stf_context.hpp"
#include "libraries.hpp"
#include "systems.hpp"

namespace bench::cholesky {
namespace {

// The arguments are the libraries, the workspace, the output, and then the inputs or potrf's info.
template <Kind kind> int issue(const stf_host_call *call) {
    Operands operands = {stf_host_pointer(call, 2, double), {}, nullptr};
    if (kind == Kind::potrf)
        operands.info = stf_host_pointer(call, 3, int);
    for (size_t i = 0; i < input_count(kind); i++)
        operands.inputs[i] = stf_host_pointer(call, 3 + i, const double);

    Libraries *const libraries = stf_host_value(call, 0, Libraries *);
    libraries->bind(kind, call->stream, stf_host_pointer(call, 1, void));
    libraries->call(kind, operands);
    return 0;
}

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
        for (const Task &task : tasks)
            record(task);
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
    stf_status record(const Task &task) {
        const auto at = [&](Tile tile) {
            return stf_tile(ctx, tiles, tile.row, tile.column, 0, 0);
        };
        const auto handles = stf_value(Libraries *, &libraries);
        const auto workspace = stf_scratch(libraries.workspace_bytes());
        const auto output = stf_inout(at(task.output));
        switch (task.kind) {
        case Kind::potrf:
            return stf_stream_pure(ctx, issue<Kind::potrf>, handles, workspace, output,
                                   stf_out(stf_tile(ctx, infos, task.output.row, 0, 0, 0)));
        case Kind::trsm:
            return stf_stream_pure(ctx, issue<Kind::trsm>, handles, workspace, output,
                                   stf_in(at(task.inputs[0])));
        case Kind::syrk:
            return stf_stream_pure(ctx, issue<Kind::syrk>, handles, workspace, output,
                                   stf_in(at(task.inputs[0])));
        case Kind::gemm:
            break;
        }
        return stf_stream_pure(ctx, issue<Kind::gemm>, handles, workspace, output,
                               stf_in(at(task.inputs[0])), stf_in(at(task.inputs[1])));
    }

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
