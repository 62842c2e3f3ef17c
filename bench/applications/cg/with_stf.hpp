// What stf's systems share: a context, and the vectors as data that are frozen between runs.
#ifndef BENCH_CG_WITH_STF_HPP
#define BENCH_CG_WITH_STF_HPP

#include "../../stf_context.hpp"
#include "system.hpp"

namespace bench::cg {

class WithStf : public System {
  public:
    explicit WithStf(const Vectors &vectors) {
        const stf_shape shape = stf_shape_2d(vectors.side, vectors.side, sizeof(double));
        x = stf_data_wrap_shape(ctx, vectors.x, shape);
        r = stf_data_wrap_shape(ctx, vectors.r, shape);
        p = stf_data_wrap_shape(ctx, vectors.p, shape);
        return_vectors();
    }

    ~WithStf() override {
        take_vectors();
        check_stf(stf_context_destroy(ctx));
    }

    void take_vectors() final { unfreeze_all(ctx, {x, r, p}); }
    void return_vectors() final { freeze_all(ctx, {x, r, p}); }
    void wait() final { check_stf(stf_wait(ctx)); }

  protected:
    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    stf_data x = {}, r = {}, p = {};
};

} // namespace bench::cg

#endif
