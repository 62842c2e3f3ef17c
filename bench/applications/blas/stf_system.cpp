// stf, with one loop and one submit for each call.
#include "../../stf_context.hpp"
#include "system.hpp"

namespace bench::blas {
namespace {

STF_LOOP(axpy, (i), (STF_VALUE(double, a), STF_EACH_IN(double, x), STF_EACH_INOUT(double, y)),
         { *y += a * x; });

STF_LOOP(dot, (i), (STF_EACH_IN(double, x), STF_EACH_IN(double, y), STF_SUM(double, sum)),
         { *sum += x * y; });

class StfSystem final : public System {
  public:
    explicit StfSystem(const Operands &operands)
        : a(operands.a), x(stf_data_wrap_const(ctx, operands.x, operands.length, sizeof(double))),
          y(stf_data_wrap(ctx, operands.y, operands.length, sizeof(double))),
          sum(stf_data_wrap(ctx, operands.sum, 1, sizeof(double))), all(stf_box_of(ctx, x)) {
        return_operands();
    }

    ~StfSystem() override {
        take_operands();
        check_stf(stf_context_destroy(ctx));
    }

    void take_operands() override {
        for (const stf_data data : {y, sum})
            check_stf(stf_data_unfreeze(ctx, data, nullptr));
    }

    void return_operands() override {
        stf_view view;
        for (const stf_data data : {y, sum})
            check_stf(stf_data_freeze(ctx, stf_inout(data), nullptr, &view));
    }

    void call(Routine routine) override {
        if (routine == Routine::axpy)
            stf_run(ctx, axpy, all, a, x, y);
        else
            stf_run(ctx, dot, all, x, y, sum);
        check_stf(stf_submit(ctx));
    }

    void wait() override { check_stf(stf_wait(ctx)); }

    std::string check_cache() override { return check_one_miss(ctx); }

  private:
    stf_context *const ctx = create_stf_context(STF_GRAPH_BACKEND);
    double a;
    stf_data x, y, sum;
    stf_box all;
};

} // namespace

std::unique_ptr<System> make_stf_system(const Operands &operands) {
    return std::make_unique<StfSystem>(operands);
}

} // namespace bench::blas
