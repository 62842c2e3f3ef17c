// stf, with eight plain loops through seven temporaries, recorded anew for every call.
#include "../fusion_watch.hpp"
#include "steps.hpp"
#include "system.hpp"

namespace bench::elementwise {
namespace {

STF_LOOP(stretch, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = 1.5F * x + 0.25F; });
STF_LOOP(square, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = x * x; });
STF_LOOP(lower, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = x - 0.5F; });
STF_LOOP(rectify, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = fabsf(x); });
STF_LOOP(shrink, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = 0.75F * x; });
STF_LOOP(clip, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = fminf(x, 1.5F); });
STF_LOOP(mirror, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = 2 - x; });
STF_LOOP(bend, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = x * (x + 1); });

constexpr unsigned temporary_count = step_count - 1;

class StfSystem final : public System {
  public:
    explicit StfSystem(const Operands &operands)
        : length(operands.length), x(stf_data_wrap_const(ctx, operands.x, length, sizeof(float))),
          y(stf_data_wrap(ctx, operands.y, length, sizeof(float))) {
        return_operands();
    }

    ~StfSystem() override {
        take_operands();
        check_stf(stf_context_destroy(ctx));
    }

    void take_operands() override { check_stf(stf_data_unfreeze(ctx, y, nullptr)); }

    void return_operands() override {
        stf_view view;
        check_stf(stf_data_freeze(ctx, stf_inout(y), nullptr, &view));
    }

    void call() override {
        stf_data t[temporary_count];
        for (stf_data &data : t)
            data = stf_data_create(ctx, length, sizeof(float));
        const stf_box all = stf_box_of(ctx, x);
        stf_run(ctx, stretch, all, x, t[0]);
        stf_run(ctx, square, all, t[0], t[1]);
        stf_run(ctx, lower, all, t[1], t[2]);
        stf_run(ctx, rectify, all, t[2], t[3]);
        stf_run(ctx, shrink, all, t[3], t[4]);
        stf_run(ctx, clip, all, t[4], t[5]);
        stf_run(ctx, mirror, all, t[5], t[6]);
        stf_run(ctx, bend, all, t[6], y);
        for (const stf_data data : t)
            check_stf(stf_data_destroy(ctx, data));
        check_stf(stf_submit(ctx));
    }

    void wait() override { check_stf(stf_wait(ctx)); }

    std::string check_counters() override {
        const std::string unfused = fusion.check_run(ctx);
        return unfused.empty() ? check_one_miss(ctx) : unfused;
    }

  private:
    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    size_t length;
    stf_data x, y;
    applications::FusionWatch fusion{warm_up_runs, calls_a_run *temporary_count};
};

} // namespace

std::unique_ptr<System> make_stf_system(const Operands &operands, unsigned /*setting*/) {
    return std::make_unique<StfSystem>(operands);
}

} // namespace bench::elementwise
