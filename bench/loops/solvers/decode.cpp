// One token of a transformer's decoder. Each call takes the next position, and adds to the caches
// of keys and values.
#include "../../check.hpp"
#include "array_program.hpp"

#include "decode_kernels_text.h"

namespace bench::solvers {
namespace {

constexpr int layers = 12, width = 768, hidden = 4 * width, heads = 12, head_width = width / heads;
constexpr int context = 512, first_position = 300;

// The arrays of a layer.
enum {
    scale_1,
    shift_1,
    w_q,
    w_k,
    w_v,
    b_q,
    b_k,
    b_v,
    w_out,
    b_out,
    scale_2,
    shift_2,
    w_up,
    b_up,
    w_down,
    b_down,
    keys,
    values,
    layer_arrays
};

// The others, and then the temporaries. Only the plain kernels keep the position on the device.
enum {
    tokens = layers * layer_arrays,
    position,
    x,
    normal,
    q,
    k,
    v,
    mixed,
    update,
    inner,
    total,
    squares,
    top,
    weight_sums
};

STF_LOOP(embed, (i), (STF_VALUE(int, at), STF_IN(float, table), STF_EACH_OUT(float, state)),
         { *state = STF_AT(table, i, at); });

STF_LOOP(add_up, (i), (STF_EACH_IN(float, state), STF_SUM(float, sum)), { *sum += state; });

STF_LOOP(add_squares, (i),
         (STF_EACH_IN(float, state), STF_SCALAR(float, sum), STF_SUM(float, spread)),
         { *spread += (state - sum / 768) * (state - sum / 768); });

STF_LOOP(normalise, (i),
         (STF_EACH_IN(float, state), STF_SCALAR(float, sum), STF_SCALAR(float, spread),
          STF_EACH_IN(float, scale), STF_EACH_IN(float, shift), STF_EACH_OUT(float, out)),
         { *out = (state - sum / 768) * stf_rsqrtf(spread / 768 + 1e-5F) * scale + shift; });

STF_LOOP(times, (i, j),
         (STF_EACH_IN(float, w), STF_BY((i), STF_EACH_IN(float, in)),
          STF_BY((j), STF_SUM(float, out))),
         { *out += w * in; });

STF_LOOP(add_bias, (i), (STF_EACH_IN(float, bias), STF_EACH_INOUT(float, out)), { *out += bias; });

STF_LOOP(remember, (i),
         (STF_VALUE(int, at), STF_EACH_IN(float, in), STF_EACH_IN(float, bias),
          STF_OUT(float, cache)),
         { STF_AT(cache, i % 64, at, i / 64) = in + bias; });

STF_LOOP(score, (d, t, h),
         (STF_EACH_IN(float, key), STF_IN(float, query), STF_BY((t, h), STF_SUM(float, s))),
         { *s += key * query[64 * h + d] / 8; });

STF_LOOP(highest, (t, h), (STF_EACH_IN(float, s), STF_BY((h), STF_MAX(float, most))),
         { *most = fmaxf(*most, s); });

STF_LOOP(add_weights, (t, h),
         (STF_EACH_IN(float, s), STF_BY((h), STF_EACH_IN(float, most)),
          STF_BY((h), STF_SUM(float, sum))),
         { *sum += expf(s - most); });

STF_LOOP(weigh, (t, h),
         (STF_EACH_INOUT(float, s), STF_BY((h), STF_EACH_IN(float, most)),
          STF_BY((h), STF_EACH_IN(float, sum))),
         { *s = expf(*s - most) / sum; });

STF_LOOP(mix, (d, t, h),
         (STF_EACH_IN(float, value), STF_BY((t, h), STF_EACH_IN(float, s)),
          STF_BY((d, h), STF_SUM(float, out))),
         { *out += s * value; });

STF_LOOP(add_residual, (i),
         (STF_EACH_IN(float, in), STF_EACH_IN(float, bias), STF_EACH_INOUT(float, state)),
         { *state += in + bias; });

STF_LOOP(activate, (i), (STF_EACH_IN(float, bias), STF_EACH_INOUT(float, out)), {
    const float z = *out + bias;
    *out = 0.5F * z * (1 + tanhf(0.7978846F * (z + 0.044715F * z * z * z)));
});

void record_norm(stf_context *ctx, const Data &d, stf_data scale, stf_data shift) {
    stf_run(ctx, add_up, stf_range(width), d[x], d[total]);
    stf_run(ctx, add_squares, stf_range(width), d[x], d[total], d[squares]);
    stf_run(ctx, normalise, stf_range(width), d[x], d[total], d[squares], scale, shift, d[normal]);
}

void record_attention(stf_context *ctx, const Data &d, const stf_data *own, int at) {
    const stf_box square = stf_range_2d(width, width), vector = stf_range(width);
    const stf_box past = stf_range_3d(head_width, at + 1, heads),
                  rows = stf_range_2d(at + 1, heads);
    const stf_data scores = stf_data_create_shape(ctx, stf_shape_2d(context, heads, sizeof(float)));
    const stf_data out = stf_data_create_shape(ctx, stf_shape_2d(head_width, heads, sizeof(float)));
    record_norm(ctx, d, own[scale_1], own[shift_1]);
    stf_run(ctx, times, square, own[w_q], d[normal], d[q]);
    stf_run(ctx, times, square, own[w_k], d[normal], d[k]);
    stf_run(ctx, times, square, own[w_v], d[normal], d[v]);
    stf_run(ctx, add_bias, vector, own[b_q], d[q]);
    stf_run(ctx, remember, vector, at, d[k], own[b_k], own[keys]);
    stf_run(ctx, remember, vector, at, d[v], own[b_v], own[values]);
    stf_run(ctx, score, past, own[keys], d[q], scores);
    stf_run(ctx, highest, rows, scores, d[top]);
    stf_run(ctx, add_weights, rows, scores, d[top], d[weight_sums]);
    stf_run(ctx, weigh, rows, scores, d[top], d[weight_sums]);
    stf_run(ctx, mix, past, own[values], scores, out);
    stf_run(ctx, times, square, own[w_out], out, d[update]);
    stf_run(ctx, add_residual, vector, d[update], own[b_out], d[x]);
    check_stf(stf_data_destroy(ctx, scores));
    check_stf(stf_data_destroy(ctx, out));
}

void record_token(stf_context *ctx, const Data &d, unsigned call) {
    const int at = first_position + static_cast<int>(call);
    stf_run(ctx, embed, stf_range(width), at, d[tokens], d[x]);
    for (const stf_data *own = d.data(); own < &d[tokens]; own += layer_arrays) {
        record_attention(ctx, d, own, at);
        record_norm(ctx, d, own[scale_2], own[shift_2]);
        stf_run(ctx, times, stf_range_2d(width, hidden), own[w_up], d[normal], d[inner]);
        stf_run(ctx, activate, stf_range(hidden), own[b_up], d[inner]);
        stf_run(ctx, times, stf_range_2d(hidden, width), own[w_down], d[inner], d[update]);
        stf_run(ctx, add_residual, stf_range(width), d[update], own[b_down], d[x]);
    }
}

Launches launch_token(const std::vector<float *> &a, unsigned threads) {
    const unsigned warps = threads / 32;
    Launches all = {{"embed", 1, width, {a[position], a[tokens], a[x]}}};
    for (float *const *own = a.data(); own < &a[tokens]; own += layer_arrays) {
        all.insert(
            all.end(),
            {{"normalise", 1, width, {a[x], own[scale_1], own[shift_1], a[normal]}},
             {"project",
              3 * width / warps,
              threads,
              {a[position], own[w_q], own[b_q], a[normal], a[q], own[keys], own[values]}},
             {"attend", heads, 1024, {a[position], a[q], own[keys], own[values], a[mixed]}},
             {"add_out", width / warps, threads, {own[w_out], own[b_out], a[mixed], a[x]}},
             {"normalise", 1, width, {a[x], own[scale_2], own[shift_2], a[normal]}},
             {"expand", hidden / warps, threads, {own[w_up], own[b_up], a[normal], a[inner]}},
             {"add_down", width / warps, threads, {own[w_down], own[b_down], a[inner], a[x]}}});
    }
    return all;
}

std::vector<stf_shape> shapes_of_state() {
    const stf_shape vector = stf_shape_1d(width, sizeof(float));
    std::vector<stf_shape> layer(layer_arrays, vector), all;
    layer[w_q] = layer[w_k] = layer[w_v] = layer[w_out] = stf_shape_2d(width, width, sizeof(float));
    layer[w_up] = stf_shape_2d(width, hidden, sizeof(float));
    layer[b_up] = stf_shape_1d(hidden, sizeof(float));
    layer[w_down] = stf_shape_2d(hidden, width, sizeof(float));
    layer[keys] = layer[values] = stf_shape_3d(head_width, context, heads, sizeof(float));
    for (int n = 0; n < layers; n++)
        all.insert(all.end(), layer.begin(), layer.end());
    all.insert(all.end(), {stf_shape_2d(width, context, sizeof(float)),
                           stf_shape_1d(64, sizeof(int)), vector});
    return all;
}

STF_LOOP(shrink, (i), (STF_VALUE(float, by), STF_EACH_INOUT(float, w)), { *w *= by; });

// A product with a matrix keeps the size of its vector.
void fill_state(const ArrayProgram<float> &program, double *state) {
    applications::random_fill(program.address(state, 0), program.start_of(program.shapes.size()));
    stf_context *ctx = create_stf_context(STF_GRAPH_BACKEND);
    for (size_t n = 0; n < tokens; n++) {
        const stf_shape &shape = program.shapes[n];
        if (shape.rank == 2) {
            stf_run(ctx, shrink, stf_range(static_cast<int64_t>(stf_shape_count(&shape))),
                    1 / std::sqrt(static_cast<float>(shape.extent[0])),
                    stf_data_wrap_shape(ctx, program.address(state, n), shape));
        }
    }
    check_stf(stf_context_destroy(ctx));
    const int before = first_position - 1;
    CHECK_CUDA(cudaMemcpy(program.address(state, position), &before, sizeof before,
                          cudaMemcpyHostToDevice));
}

} // namespace

Solver decode() {
    const ArrayProgram<float> program = {
        shapes_of_state(),
        1,
        {width, width, width, width, width, width, hidden, 1, 1, heads, heads},
        {},
        record_token,
        launch_token};
    Solver solver = solver_of("decode", decode_kernels_text, program);
    solver.fill_state = [=](double *state) { fill_state(program, state); };
    solver.tolerance = 1e-4;
    return solver;
}

} // namespace bench::solvers
