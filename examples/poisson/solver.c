/* The solver on stf, in plain C. Tasks are written in order, as if each ran at once. An error in
 * recording one fails the next submit, so that is the call to check. */
#include "kernels.h"
#include "poisson.h"

struct state {
    size_t side, n;
    stf_data x, r, p;     /* solution, residual, search direction */
    stf_data rr, rr_next; /* r . r, before and after an iteration */
};

static void dot(stf_context *ctx, size_t n, stf_data u, stf_data v, stf_data total) {
    /* Created and destroyed between two submits, this is a temporary: it lives in the graph's own
     * memory, which it shares with other temporaries. */
    stf_data partials = stf_data_create(ctx, PARTIALS, sizeof(double));
    stf_kernel(ctx, dot_partials_task, stf_grid(PARTIALS, THREADS), stf_value(size_t, n), stf_in(u),
               stf_in(v), stf_out(partials));
    stf_kernel(ctx, dot_total_task, stf_grid(1, THREADS), stf_in(partials), stf_out(total));
    stf_data_destroy(ctx, partials);
}

static stf_status start(stf_context *ctx, const struct state *s, stf_data b) {
    stf_fill(ctx, s->x, stf_value(double, 0));
    stf_copy(ctx, s->r, b);
    stf_copy(ctx, s->p, b);
    dot(ctx, s->n, s->r, s->r, s->rr);
    return stf_wait(ctx);
}

/* Every iteration records the same shape, and so finds its graph in the cache. */
static stf_status iterate(stf_context *ctx, struct state *s) {
    stf_launch elements = stf_grid_for(s->n, THREADS);
    stf_data q = stf_data_create(ctx, s->n, sizeof(double));
    stf_data pq = stf_data_scalar(ctx, sizeof(double));

    stf_kernel(ctx, laplacian_task, elements, stf_value(size_t, s->side), stf_in(s->p), stf_out(q));
    dot(ctx, s->n, s->p, q, pq);
    stf_kernel(ctx, advance_task, elements, stf_value(size_t, s->n), stf_in(s->rr), stf_in(pq),
               stf_in(s->p), stf_in(q), stf_inout(s->x), stf_inout(s->r));
    dot(ctx, s->n, s->r, s->r, s->rr_next);
    stf_kernel(ctx, redirect_task, elements, stf_value(size_t, s->n), stf_in(s->rr_next),
               stf_in(s->rr), stf_in(s->r), stf_inout(s->p));

    stf_data_destroy(ctx, q);
    stf_data_destroy(ctx, pq);
    stf_data spare = s->rr;
    s->rr = s->rr_next;
    s->rr_next = spare;
    return stf_submit(ctx);
}

bool solve_with_stf(stf_context *ctx, const struct problem *problem, struct solution *solution) {
    size_t n = problem->side * problem->side;
    stf_data b = stf_data_wrap_const(ctx, problem->b, n, sizeof(double));
    struct state s = {
        .side = problem->side,
        .n = n,
        .x = stf_data_wrap(ctx, solution->x, n, sizeof(double)),
        .r = stf_data_create(ctx, n, sizeof(double)),
        .p = stf_data_create(ctx, n, sizeof(double)),
        .rr = stf_data_scalar(ctx, sizeof(double)),
        .rr_next = stf_data_scalar(ctx, sizeof(double)),
    };
    bool ok = start(ctx, &s, b) == STF_OK;

    double begin = seconds_now();
    bool converged = false;
    solution->iterations = 0;
    while (ok && !converged && solution->iterations < problem->max_iterations) {
        ok = iterate(ctx, &s) == STF_OK;
        if (++solution->iterations % CHECK_EVERY == 0 && ok) {
            double rr = 0;
            ok = stf_data_read(ctx, s.rr, &rr, sizeof rr) == STF_OK;
            converged = rr <= problem->target;
        }
    }
    solution->seconds = seconds_now() - begin;

    /* Destroying x writes it back to solution->x. */
    const stf_data all[] = {b, s.x, s.r, s.p, s.rr, s.rr_next};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        ok = stf_data_destroy(ctx, all[i]) == STF_OK && ok;
    return ok;
}
