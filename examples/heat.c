/* A torch spirals outwards over an insulated plate, and its heat spreads. Writes the plate's final
 * temperature as a picture, to heat.ppm or to the file that is named. The solver is in heat.h. */
#include "heat.h"

#include <stdio.h>

STF_DEFINITIONS(
    colours, typedef struct { unsigned char rgb[3]; } pixel;);

STF_LOOP(survey, (i, j), (STF_EACH_IN(double, u), STF_SUM(double, total), STF_MAX(double, top)), {
    *total += u;
    *top = fmax(*top, u);
});

STF_LOOP_USING(paint, (colours), (i, j),
               (STF_EACH_IN(double, u), STF_SCALAR(double, top), STF_EACH_OUT(pixel, out)), {
                   for (int c = 0; c < 3; c++)
                       out->rgb[c] = (unsigned char)(255 * fmin(fmax(3 * sqrt(u / top) - c, 0), 1));
               });

static double heat_supplied(void) {
    double sum = 0;
    for (int step = 0; step < 2 * ROUNDS; step++)
        for (int j = 0; j < N; j++)
            for (int i = 0; i < N; i++)
                sum += torch(i, j, step);
    return sum;
}

static bool write_picture(const char *path, const pixel *pixels) {
    FILE *file = fopen(path, "wb");
    bool ok = file && fprintf(file, "P6 %d %d 255\n", N, N) > 0 &&
              fwrite(pixels, N * sizeof *pixels, N, file) == N;
    if ((file && fclose(file) != 0) || !ok) {
        perror(path);
        return false;
    }
    return true;
}

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", stf_status_text(status), message);
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "heat.ppm";
    static pixel pixels[N * N];
    double heat = 0;

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return 1;
    stf_data top = stf_data_scalar(ctx, sizeof(double));
    stf_data total = stf_data_wrap(ctx, &heat, 1, sizeof heat);
    stf_data picture = stf_data_wrap_shape(ctx, pixels, stf_shape_2d(N, N, sizeof(pixel)));
    stf_box plate = stf_box_of(ctx, picture);

    stf_data u = record_heating(ctx);
    stf_run(ctx, survey, plate, u, total, top);
    stf_run(ctx, paint, plate, u, top, picture);
    if (stf_context_destroy(ctx) != STF_OK || !write_picture(path, pixels))
        return 1;

    double supplied = heat_supplied();
    printf("wrote %s; the plate holds %.9g of the %.9g supplied\n", path, heat, supplied);
    return fabs(heat - supplied) <= 1e-9 * supplied ? 0 : 1;
}
