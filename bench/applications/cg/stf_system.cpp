// stf, with the textbook's seven loops in a repeat, recorded anew for every run.
#include "../fusion_watch.hpp"
#include "with_stf.hpp"

namespace bench::cg {
namespace {

STF_LOOP(multiply, (i, j), (STF_IN(double, p), STF_EACH_OUT(double, ap)), {
    *ap = 4 * STF_AT(p, i, j) - (i > 0 ? STF_AT(p, i - 1, j) : 0) -
          (i + 1 < STF_EXTENT(p, 0) ? STF_AT(p, i + 1, j) : 0) - (j > 0 ? STF_AT(p, i, j - 1) : 0) -
          (j + 1 < STF_EXTENT(p, 1) ? STF_AT(p, i, j + 1) : 0);
});

STF_LOOP(dot, (i, j), (STF_EACH_IN(double, u), STF_EACH_IN(double, v), STF_SUM(double, sum)),
         { *sum += u * v; });

STF_LOOP(update_x, (i, j),
         (STF_SCALAR(double, rr), STF_SCALAR(double, pap), STF_EACH_IN(double, p),
          STF_EACH_INOUT(double, x)),
         { *x += rr / pap * p; });

STF_LOOP(update_r, (i, j),
         (STF_SCALAR(double, rr), STF_SCALAR(double, pap), STF_EACH_IN(double, ap),
          STF_EACH_INOUT(double, r)),
         { *r -= rr / pap * ap; });

STF_LOOP(update_p, (i, j),
         (STF_SCALAR(double, next_rr), STF_SCALAR(double, rr), STF_EACH_IN(double, r),
          STF_EACH_INOUT(double, p)),
         { *p = r + next_rr / rr * *p; });

STF_LOOP(keep, (i), (STF_SCALAR(double, from), STF_EACH_OUT(double, to)), { *to = from; });

class StfSystem final : public WithStf {
  public:
    using WithStf::WithStf;

    void submit(unsigned iterations) override {
        stf_shape shape;
        check_stf(stf_data_get_shape(ctx, x, &shape));
        const stf_box grid = stf_box_of(ctx, x);
        const stf_data ap = stf_data_create_shape(ctx, shape);
        const stf_data rr = stf_data_scalar(ctx, sizeof(double));
        const stf_data next_rr = stf_data_scalar(ctx, sizeof(double));
        const stf_data pap = stf_data_scalar(ctx, sizeof(double));

        stf_run(ctx, dot, grid, r, r, rr);
        stf_repeat(ctx, iterations) {
            stf_run(ctx, multiply, grid, p, ap);
            stf_run(ctx, dot, grid, p, ap, pap);
            stf_run(ctx, update_x, grid, rr, pap, p, x);
            stf_run(ctx, update_r, grid, rr, pap, ap, r);
            stf_run(ctx, dot, grid, r, r, next_rr);
            stf_run(ctx, update_p, grid, next_rr, rr, r, p);
            stf_run(ctx, keep, stf_range(1), next_rr, rr);
        }
        for (const stf_data data : {ap, rr, next_rr, pap})
            check_stf(stf_data_destroy(ctx, data));
        check_stf(stf_submit(ctx));
    }

    std::string check_counters() override {
        const std::string unfused = fusion.check_run(ctx);
        return unfused.empty() ? check_one_miss(ctx) : unfused;
    }

  private:
    applications::FusionWatch fusion{warm_up_runs, 1};
};

} // namespace

std::unique_ptr<System> make_stf_system(const Vectors &vectors, unsigned /*setting*/) {
    return std::make_unique<StfSystem>(vectors);
}

} // namespace bench::cg
