/* Finds the centres of clusters by k-means. The iterations run on the device until no point changes
 * its cluster. */
#include <stf/stf.h>

#include <inttypes.h>
#include <stdio.h>

#define N 200000
#define K 8
#define D 3

STF_LOOP(assign, (i),
         (STF_IN(float, points), STF_IN(float, centres), STF_EACH_INOUT(int, label),
          STF_SUM(int, changes)),
         {
             float least = INFINITY;
             int nearest = 0;
             for (int c = 0; c < K; c++) {
                 float distance = 0;
                 for (int d = 0; d < D; d++) {
                     const float along = STF_AT(points, d, i) - STF_AT(centres, d, c);
                     distance += along * along;
                 }
                 if (distance < least) {
                     least = distance;
                     nearest = c;
                 }
             }
             *changes += *label != nearest;
             *label = nearest;
         });

/* The body chooses the bins. Each block of threads has its own, until it ends. */
STF_LOOP(gather, (i),
         (STF_IN(float, points), STF_EACH_IN(int, label), STF_BINS(STF_SUM(double, sums)),
          STF_BINS(STF_SUM(int, counts))),
         {
             for (int d = 0; d < D; d++)
                 STF_AT(sums, d, label) += STF_AT(points, d, i);
             counts[label] += 1;
         });

STF_LOOP(move, (d, c),
         (STF_EACH_IN(double, sum), STF_BY((c), STF_EACH_IN(int, count)),
          STF_EACH_INOUT(float, centre)),
         {
             if (count != 0)
                 *centre = (float)(sum / count);
         });

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", stf_status_text(status), message);
}

int main(void) {
    /* The clusters lie at the corners of a cube, and the first guesses at those of a smaller one.
     */
    static float input[N][D];
    float found[K][D];
    for (int d = 0; d < D; d++) {
        for (int i = 0; i < N; i++)
            input[i][d] = (float)(4 * (i >> d & 1) + 1.5 * sin(i * (d + 1.1)));
        for (int c = 0; c < K; c++)
            found[c][d] = (float)(c >> d & 1);
    }

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return 1;
    stf_data points = stf_data_wrap_const_shape(ctx, input, stf_shape_2d(D, N, sizeof(float)));
    stf_data centres = stf_data_wrap_shape(ctx, found, stf_shape_2d(D, K, sizeof(float)));
    stf_data sums = stf_data_create_shape(ctx, stf_shape_2d(D, K, sizeof(double)));
    stf_data labels = stf_data_create_typed(ctx, N, int);
    stf_data counts = stf_data_create_typed(ctx, K, int);
    stf_data changes = stf_data_create_typed(ctx, 1, int);
    int64_t iterations = 0;
    stf_data iteration = stf_data_wrap_typed(ctx, &iterations, 1);

    stf_fill(ctx, labels, stf_value(int, -1));
    stf_fill(ctx, changes, stf_value(int, N));
    stf_while_indexed(ctx, changes, 100, iteration, (stf_data){0}) {
        stf_run(ctx, assign, stf_range(N), points, centres, labels, changes);
        stf_run(ctx, gather, stf_range(N), points, labels, sums, counts);
        stf_run(ctx, move, stf_range_2d(D, K), sums, counts, centres);
    }
    if (stf_context_destroy(ctx) != STF_OK) /* submits, waits, and writes the results back */
        return 1;

    double error = 0;
    for (int c = 0; c < K; c++)
        for (int d = 0; d < D; d++)
            error = fmax(error, fabs(found[c][d] - 4.0 * (c >> d & 1)));
    printf("after %" PRId64 " iterations the centres are within %.1e of the corners: %s\n",
           iterations, error, error < 0.01 ? "ok" : "WRONG");
    return error < 0.01 ? 0 : 1;
}
