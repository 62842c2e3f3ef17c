// The factorisation as stf's documentation shows it: every task is recorded anew each time.
#ifndef BENCH_CHOLESKY_STF_TASKS_HPP
#define BENCH_CHOLESKY_STF_TASKS_HPP

#include "../../stf_context.hpp"
#include "libraries.hpp"

namespace bench::cholesky {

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

// `at` gives a Tile's datum, and `infos` has a tile for each potrf call.
template <class At>
stf_status record(stf_context *ctx, Libraries &libraries, const Task &task, At at,
                  stf_tiles infos) {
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

} // namespace bench::cholesky

#endif
